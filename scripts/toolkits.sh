#!/usr/bin/env bash
# toolkits.sh NAME...: installs run-time compilers into build/toolkits, where tests/toolkits finds them.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

# Each of these takes a folder and packages, and leaves the libraries in FOLDER/lib.

from_pypi() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --target "$@"
    mv "$1"/nvidia/*/lib "$1/lib"
}

from_conda_forge() {
    micromamba create --quiet --yes -c conda-forge --prefix "$@"
}

# They are only unpacked, with the C library that they need, so the system stays as it is.
from_debian_experimental() {
    local state=$1/apt package
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    printf 'deb http://deb.debian.org/debian %s main\n' sid experimental >"$state/sources.list"
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$state"
        -o Debug::NoLocking=true)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends --target-release experimental "${@:2}"
    for package in "$state"/archives/*.deb; do
        dpkg --extract "$package" "$1"
    done
    rm -r "$state"
    ln -s "usr/lib/$(cc -print-multiarch)" "$1/lib"
}

install_toolkit() {
    case ${1##*/} in
    nvrtc-12.0) from_pypi "$1" nvidia-cuda-nvrtc-cu12==12.0.140 ;;
    nvrtc-13.5) from_pypi "$1" nvidia-cuda-nvrtc==13.5.79 ;;
    rocm-6.3) from_conda_forge "$1" hip-runtime-amd=6.3.3 ;;
    rocm-7.2) from_debian_experimental "$1" libhiprtc7 libhiprtc-builtins7 libamd-comgr3 ;;
    *) return 2 ;;
    esac
}

# The note is made last, so an install that was cut short is done again.
for name; do
    folder=$build/toolkits/$name
    [[ ! -e $folder/installed ]] || continue
    say "Installing $name into ${folder#"$root"/}"
    rm -rf "$folder"
    install_toolkit "$folder" >&2
    touch "$folder/installed"
done
