#!/bin/sh
# Simulates a radial MRI scan of a phantom, reconstructs it and draws it, all inside the daemon.
#
#   cxd -- radial_scan.sh > scan.png
set -eu

if [ $# -ne 0 ] || [ -t 1 ]; then
    echo "usage: $0 > PICTURE.png" >&2
    exit 2
fi
cd "$(dirname "$0")"

cxctl run - <<'END'
# The phantom lies between -1 and 1. The axes are (ellipse, spoke, place across the beam).
put _table shepp_logan.csv
eval '_e = _table.T[..., None, None]; _density = _e[0]; _a = _e[1]; _b = _e[2]'
eval '_angle = pi * arange(spokes)[:, None] / spokes; _tilt = _angle - pi / 180 * _e[5]' spokes=402

# Seen from an angle, each ellipse casts a shadow, which has a middle and a reach.
eval '_middle = _e[3] * cos(_angle) + _e[4] * sin(_angle)'
eval '_reach = hypot(_a * cos(_tilt), _b * sin(_tilt))'
eval '_chord = 2 * _a * _b / _reach; _across = (4 * fftfreq(1024) - _middle) / _reach'
eval '_shadow = sum(_density * _chord * sqrt(maximum(0, 1 - _across**2)), axis=0)'

# A spoke through k-space is the transform of a shadow. The scanner measures 512 samples of it.
eval '_k = arange(-256, 256); _samples = 4 * fft(_shadow, norm="forward")[:, _k]'

# That is the scan. Each sample now stands for its share of a ring, and a taper damps the ringing.
eval '_samples *= maximum(abs(_k), 1 / 6) * pi / _angle.size / 4**2 * cos(pi * _k / 512)'

# The image is the sum of the samples' waves. A spoke runs from -pi to pi radians a pixel.
eval '_points = pi / 256 * _k[:, None] * stack((-sin(_angle), cos(_angle)), axis=-1)'
eval '_image = nufft1(_points.reshape(-1, 2), _samples.reshape(-1), (256, 256)).real'

# The skull's density is 1, and all else lies below 0.5.
fetch 'clip(_image, 0, 0.5)' - --format png
END
