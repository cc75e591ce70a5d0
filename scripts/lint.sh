#!/usr/bin/env bash
# ./run lint: the checks of the formatters, the compiler and the analysers.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

# A folder of its own keeps -Werror out of the builds that people work with.
folder=${CXD_LINT_BUILD:-$build/lint}

# Versions disagree on format and findings, and the project follows version 14.
llvm_tool() {
    command -v "$1-14" || command -v "$1"
}

# project_files PATTERN...: new files too, and a NUL after each name.
project_files() {
    git ls-files -z --cached --others --exclude-standard -- "$@"
}

# Only what the build compiles can be analysed: without a CUDA toolkit, not the GPU's host code.
compiled_files() {
    local file
    while IFS= read -rd '' file; do
        if grep -qF "\"$root/$file\"" "$folder/compile_commands.json"; then
            printf '%s\0' "$file"
        fi
    done < <(project_files '*.c')
}

lint_c() {
    say "clang-format"
    project_files '*.c' '*.h' '*.cpp' '*.hpp' '*.cuh' |
        xargs -0 "$(llvm_tool clang-format)" --dry-run --Werror
    compile "$folder" -DCXD_WERROR=ON
    say "clang-tidy"
    compiled_files | xargs -0 -n 1 -P "$(nproc)" "$(llvm_tool clang-tidy)" --quiet \
        --extra-arg=-fno-caret-diagnostics -p "$folder"
}

# forbid_includes FOLDER PATTERN: no file in the folder includes from a folder that matches.
forbid_includes() {
    if git grep --untracked -nE "^\s*#\s*include\s*[\"<](\.\.|$2)/" -- "$1"; then
        say "Those includes point against docs/architecture.md"
        exit 1
    fi
}

# require_layers PARENT LAYER...: no subfolder includes from a later layer. One layer may be a|b.
require_layers() {
    local parent=$1 layer subfolder
    shift
    while (($# > 1)); do
        layer=$1
        shift
        for subfolder in ${layer//|/ }; do
            forbid_includes "$parent/$subfolder" "$parent/($(IFS='|' && echo "$*"))"
        done
    done
}

lint_includes() {
    say "The direction of includes"
    forbid_includes proto 'kernels|daemon|client|tests'
    forbid_includes kernels 'daemon|client|tests'
    forbid_includes daemon 'client|tests'
    forbid_includes client 'kernels|daemon|tests'
    require_layers kernels math compiler runtime backends
    require_layers kernels/compiler ir passes ops
    require_layers daemon core sched persist store exec methods transport service
    project_files '*.c' '*.h' '*.cuh' | xargs -0 "$venv/bin/python" scripts/circles.py
}

lint_python() {
    say "ruff and mypy"
    "$venv/bin/python" -m ruff check
    "$venv/bin/python" -m ruff format --check
    project_files '*.py' ':!tests/system' ':!tests/service' | xargs -0 "$venv/bin/python" -m mypy
}

lint_shell() {
    say "shellcheck"
    project_files run .ci/run '*.sh' '*.bash' | xargs -0 shellcheck
}

prepare_tests
install_missing \
    'clang-format-14 | clang-format: llvm_tool clang-format' \
    'clang-tidy-14 | clang-tidy: llvm_tool clang-tidy' \
    'shellcheck: command -v shellcheck'
cd "$root"
lint_shell
lint_python
lint_includes
lint_c
