#!/usr/bin/env bash
# ./run fuzz: builds libFuzzer's targets, and runs each briefly, or one for as long as is asked.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

folder=$build/fuzz
declare -A brief_runs sources

has_libfuzzer() {
    [[ -n $(compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*") ]]
}

# plant TARGET CORPUS: a file for each line of the target's seeds, with its escapes undone.
plant() {
    local line count=0
    mkdir -p "$2"
    while IFS= read -r line; do
        ((++count))
        printf '%b' "$line" >"$2/seed-$count"
    done <"${sources[$1]}/$1.seeds"
}

# fuzz TARGET CORPUS LIBFUZZER_OPTION...
fuzz() {
    local dictionary=${sources[$1]}/$1.dict
    local options=(-timeout=60 -print_final_stats=1 "-artifact_prefix=$folder/$1-")
    [[ ! -e $dictionary ]] || options+=("-dict=$dictionary")
    plant "$1" "$2"
    "$folder/bin/fuzz_$1" "${options[@]}" "${@:3}" "$2"
}

# Compared values include addresses, so a run that learns from them cannot be repeated.
fuzz_briefly() {
    local target log=$folder/brief.log repeatable=(-seed=1 -reload=0 -use_cmp=0)
    for target in "${!brief_runs[@]}"; do
        say "Fuzzing $target, ${brief_runs[$target]} times"
        rm -rf "$folder/brief"
        fuzz "$target" "$folder/brief" "${repeatable[@]}" "-runs=${brief_runs[$target]}" \
            2>"$log" && continue
        tail -n 100 "$log" >&2
        exit 1
    done
}

install_missing "${build_needs[@]}" "${test_needs[@]}" \
    'clang: command -v clang' 'libclang-rt-dev | libclang-common-14-dev: has_libfuzzer'
configure "$folder" -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1' \
    -DCXD_FUZZ=ON -DCXD_SANITIZE=ON -DCXD_CUDA=OFF -DCXD_HIP=OFF "-DCXD_WERROR=${CXD_WERROR:-OFF}"
while read -r target runs source; do
    brief_runs[$target]=$runs
    sources[$target]=$source
done <"$folder/fuzz_targets.txt"
if (($#)) && [[ ! -v brief_runs[$1] || ! ${2-} =~ ^[1-9][0-9]*$ ]]; then
    say "Expected a target (${!brief_runs[*]}) and a number of seconds"
    exit 2
fi
targets=("${!brief_runs[@]}")
cmake --build "$folder" --target "${targets[@]/#/fuzz_}" >&2
if (($#)); then
    fuzz "$1" "$folder/corpus/$1" "-max_total_time=$2" "${@:3}"
else
    fuzz_briefly
fi
