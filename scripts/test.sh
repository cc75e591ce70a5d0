#!/usr/bin/env bash
# ./run test: the unit tests, and the system tests on each device. --all adds the slow ones, the
# sanitizers, the emulator and some fuzzing.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

# system_tests BUILD DEVICE PYTEST_ARGUMENT...
# Each worker starts on one stretch of the tests, and so needs few daemons.
system_tests() {
    CXD_BUILD=$1 CXD_TEST_DEVICE=$2 "$venv/bin/python" -m pytest --quiet \
        --numprocesses=auto --maxprocesses=16 --dist=worksteal "${@:3}"
}

# The caller's arguments may choose none of the files that a phase runs.
some_system_tests() {
    local no_tests_chosen=5
    system_tests "$@" || (($? == no_tests_chosen))
}

list_devices() {
    "$build/bin/cxd" -- "$build/bin/cxctl" status --json | "$venv/bin/python" -c \
        'import json, sys; print(*(device["name"] for device in json.load(sys.stdin)["devices"]))'
}

unit_tests() {
    ctest --test-dir "$1" --output-on-failure --no-tests=error
}

test_devices() {
    local devices device
    compile "$build" -DCXD_TESTS=ON
    unit_tests "$build"
    devices=${CXD_TEST_DEVICE:-$(list_devices)}
    for device in $devices; do
        say "System tests on $device"
        system_tests "$build" "$device" "$@"
    done
}

# A leak or any other finding makes a program's exit status non-zero, which fails its test.
# The longest scatters are left out: the other large tests take the same code through its threads.
test_sanitized() {
    compile "$build/sanitized" -DCXD_SANITIZE=ON -DCXD_CUDA=OFF -DCXD_HIP=OFF
    unit_tests "$build/sanitized"
    say "System tests on cpu, under ASan and UBSan"
    CXD_TEST_WRAPPER='' CXD_TEST_EXAMPLES=${CXD_TEST_EXAMPLES:-25} \
        CXD_TEST_SETTINGS="${CXD_TEST_SETTINGS-} exact_memory=true" \
        system_tests "$build/sanitized" cpu \
        --deselect=tests/system/test_scatter_large.py::test_the_picked_strategy "$@"
}

# Only what these tests need is built. A race ends the daemon with a non-zero status.
test_threads() {
    local folder=$build/threads
    configure "$folder" -DCXD_THREAD_SANITIZE=ON -DCXD_CUDA=OFF -DCXD_HIP=OFF
    cmake --build "$folder" --target cxd cxctl mock_device >&2
    say "Concurrent tests on cpu, under ThreadSanitizer"
    CXD_TEST_WRAPPER='' TSAN_OPTIONS="halt_on_error=1 ${TSAN_OPTIONS-}" \
        some_system_tests "$folder" cpu \
        -o 'python_files=test_concurrent.py test_scheduling.py test_batching.py test_streams.py test_cancelling.py test_expr_programs.py test_durable.py test_survival.py' "$@"
}

# emulated_tests FOLDER DEVICE FILES PYTEST_ARGUMENT...
# Each new kernel takes two compilers, so there are few examples and no shrinking.
emulated_tests() {
    local module_dir=$build/tests/$1
    [[ -e $module_dir/${2%:*}.so ]] || return 0
    say "System tests on $2, from ${module_dir#"$root"/}"
    CXD_TEST_WRAPPER='' CXD_TEST_EXAMPLES=${CXD_TEST_EXAMPLES:-2} CXD_TEST_SHRINK=0 \
        CXD_TEST_SETTINGS="${CXD_TEST_SETTINGS-} module_dir=${module_dir#"$root"/}" \
        some_system_tests "$build" "$2" -m 'not large' -o "python_files=$3" "${@:4}"
}

test_emulated_cuda() {
    emulated_tests emulated cuda:0 \
        'test_scatter*.py test_storage.py test_expr*.py test_batching.py test_devices.py test_survival.py test_explain.py' "$@"
}

# What HIP changes: AMD's 64 lanes, VkFFT, and memory that cannot be exported.
test_emulated_hip() {
    [[ -e $build/tests/emulated/hip.so ]] || return 0
    emulated_tests emulated hip:0 \
        'test_scatter_values.py test_scatter_reproducible.py test_expr_reductions.py test_expr_transforms.py test_expr_products.py test_devices.py' \
        --deselect=tests/system/test_expr_transforms.py::test_{each_set_of_axes,longer_axes,arguments,shifts} "$@"
    [[ -d $build/tests/hip_nvidia ]] || return 0
    cmake --build "$build" --target hip_nvidia emulated_hip_nvidia >&2
    emulated_tests emulated_hip_nvidia hip:0 test_devices.py "$@"
}

prepare_tests
cd "$root"
if [[ ${1-} != --all ]]; then
    test_devices -m 'not slow' "$@"
    exit
fi
shift
[[ ${CXD_TEST_HIP-} != required ]] || "$root/scripts/toolkits.sh" rocm-6.3
[[ ${CXD_TEST_NVRTC-} != required ]] || "$root/scripts/toolkits.sh" nvrtc-12.0
test_devices "$@"
test_sanitized "$@"
test_threads "$@"
test_emulated_cuda "$@"
test_emulated_hip "$@"
# Arguments choose among the system tests.
(($#)) || "$root/scripts/fuzz.sh"
(($#)) || "$root/scripts/test_service.sh"
