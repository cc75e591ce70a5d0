# shellcheck shell=bash
# What the commands of ./run share: installing what they lack, and building.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$root/build
venv=$build/venv

# LeakSanitizer guesses the bounds of a loaded library's thread-local storage, such as BLIS's, and
# crashes when it is wrong. It finds that storage without the guess too.
export LSAN_OPTIONS="intercept_tls_get_addr=0 ${LSAN_OPTIONS-}"

# A need is "PACKAGE: CHECK". The check decides, so a tool from elsewhere than apt counts too.
# "A | B" is for a package whose name differs between releases.
build_needs=(
    'gcc: command -v cc'
    'libc6-dev: has_header stdio.h'
    'cmake: command -v cmake'
    'ninja-build: command -v ninja'
    'pkg-config: command -v pkg-config'
    'libarchive-dev: has_header archive.h'
    'libblis-serial-dev: has_header blis.h'
    'libdlpack-dev: has_header dlpack/dlpack.h'
    'libfftw3-dev: has_header fftw3.h'
    'libhdf5-dev: pkg-config hdf5'
    'libinih-dev: has_header ini.h'
    'libjansson-dev: has_header jansson.h'
    'libmatio-dev: has_header matio.h'
    'libmd-dev: has_header sha2.h'
    'libmsgpack-c-dev | libmsgpack-dev: has_header msgpack.h'
    'libpng-dev: has_header png.h'
    'libpthreadpool-dev: has_header pthreadpool.h'
    'libsystemd-dev: has_header systemd/sd-daemon.h'
    'libuv1-dev: has_header uv.h'
    'libxxhash-dev: has_header xxhash.h'
    'scdoc: command -v scdoc'
    'uthash-dev: has_header uthash.h'
)
python_need='python3-venv: python3 -m ensurepip --version'
mpi_needs=('libopenmpi-dev: command -v mpicc' 'openmpi-bin: command -v mpirun')
test_needs=(
    'bart: command -v bart'
    'g++: command -v g++'
    'gfortran: command -v gfortran'
    'git: command -v git'
    'iproute2: command -v ip'
    "${mpi_needs[@]}"
    'libcmocka-dev: has_header cmocka.h'
    'python3-dev: command -v python3-config'
    "$python_need"
    'zsh: command -v zsh'
)
vkfft_need='libvkfft-dev: has_vkfft'
hip_needs=('libamdhip64-dev: has_rocm' "$vkfft_need")

say() {
    printf '== %s\n' "$*" >&2
}

# configure FOLDER CMAKE_OPTION...
configure() {
    say "Building in ${1#"$root"/}"
    cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING "${@:2}" >&2
}

# compile FOLDER CMAKE_OPTION...
compile() {
    configure "$@"
    cmake --build "$1" >&2
}

has_header() {
    cc -E -include "$1" -x c /dev/null
}

has_rocm() {
    [[ -e ${ROCM_PATH:-/opt/rocm}/include/hip/hiprtc.h || -e /usr/include/hip/hiprtc.h ]]
}

has_vkfft() {
    [[ -n $(find /usr/include /usr/local/include -maxdepth 2 -name vkFFT.h) ]]
}

# install_missing NEED...
install_missing() {
    local need check missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    for need; do
        read -ra check <<<"${need#*: }"
        "${check[@]}" &>/dev/null || missing+=("${need%%: *}")
    done
    ((${#missing[@]})) || return 0

    local list
    printf -v list '%s, ' "${missing[@]}"
    list=${list%, }
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    if ! command -v apt-get >/dev/null || ! command -v "${apt[0]}" >/dev/null; then
        say "Cannot use apt. Install these Debian packages, or their equivalents: $list"
        exit 1
    fi
    say "Installing with apt: $list"
    "${apt[@]}" update >&2 || say "Some package lists are out of date: trying with those at hand"
    "${apt[@]}" satisfy --no-install-recommends "$list" >&2
}

# Whoever has ROCm wants the HIP module.
prepare_build() {
    install_missing "${build_needs[@]}"
    ! has_rocm || install_missing "$vkfft_need"
}

# The copy of the requirements is made last, so an install that was cut short is done again.
prepare_venv() {
    if cmp -s "$root/requirements.txt" "$venv/requirements.txt" && [[ -x $venv/bin/python ]]; then
        return
    fi
    install_missing "$python_need"
    say "Installing the Python packages of requirements.txt into ${venv#"$root"/}"
    python3 -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$root/requirements.txt"
    cp "$root/requirements.txt" "$venv/"
}

# ROCm is large, so it is installed only on demand.
prepare_tests() {
    local needs=("${build_needs[@]}" "${test_needs[@]}")
    if [[ ${CXD_TEST_HIP-} == required ]] || has_rocm; then
        needs+=("${hip_needs[@]}")
    fi
    install_missing "${needs[@]}"
    prepare_venv
}
