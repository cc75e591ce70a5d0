#!/usr/bin/env bash
# Builds the Debian packages, and tests them under a real systemd. The arguments go to pytest.
# Where that is not possible it says why and succeeds, unless CXD_TEST_SERVICE is `required`.
# CXD_TEST_OLD_PACKAGES may name a folder of an earlier release's packages, to upgrade from.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

system=$build/service/system

skip() {
    if [[ ${CXD_TEST_SERVICE-} == required ]]; then
        say "The service's tests are required, but cannot run: $1"
        exit 1
    fi
    say "Skipping the service's tests: $1"
    exit 0
}

# What the packages depend on, less each other, and what a machine with apt and logins has.
system_packages() {
    local package
    for package in "$build"/packages/*.deb; do
        [[ $package == */cxd-* || $package == */libcxmpi* ]] || dpkg-deb --field "$package" Depends
    done | tr ',' '\n' | awk '$1 !~ /cx/ { print $1 }' | sort -u
    printf '%s\n' apt dbus libpam-systemd systemd systemd-sysv
}

# It has this machine's release and sources, so that the packages fit it. It is kept for next time.
make_system() {
    local wanted suite sources
    wanted=$(system_packages)
    [[ -e $system.packages && $(<"$system.packages") == "$wanted" ]] && return
    say "Making a small system in ${system#"$root"/}"
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # these are apt's fields
    sources=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Identifier: Packages' | grep -E " $suite(-updates|-security)? (main|universe)$" | sort -u)
    rm -rf --one-file-system "$system" "$system.packages"
    mkdir -p "$system"
    unshare --mount mmdebstrap --quiet --variant=essential --include="$wanted" \
        --aptopt="$(apt-config dump Acquire)" --dpkgopt=force-unsafe-io \
        "$suite" "$system" - <<<"$sources"
    echo "$wanted" >"$system.packages"
}

((EUID == 0)) || skip "they need root"
command -v apt-get >/dev/null || skip "they need Debian or Ubuntu"
"$root/tests/service/isolate.sh" true || skip "this machine allows no container"

prepare_tests
install_missing 'mmdebstrap: command -v mmdebstrap' 'procps: command -v pgrep' \
    'systemd-container: command -v systemd-nspawn'
"$root/scripts/package.sh"
make_system
say "Tests of the packages under systemd"
cd "$root"
CXD_BUILD=$build "$venv/bin/python" -m pytest --quiet tests/service "$@"
