#!/usr/bin/env bash
# Fails with the command that installs what pip's build lacks. Usage: needs.sh all|client PYTHON_HEADERS
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

packages=()
for need in "${build_needs[@]}" "python3-dev: test -e $2/Python.h"; do
    [[ ! $need =~ ^(cmake|ninja-build|scdoc): ]] || continue
    [[ $1 == all || $need =~ ^(gcc|libc6|libdlpack|libmsgpack|python3) ]] || continue
    read -ra check <<<"${need#*: }"
    "${check[@]}" &>/dev/null || packages+=("'${need%%: *}'")
done
((${#packages[@]})) || exit 0
echo "sudo apt-get satisfy ${packages[*]}"
exit 1
