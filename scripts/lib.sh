# Shared by the scripts. Sets $root, the checkout.
# shellcheck shell=bash
set -euo pipefail
# shellcheck disable=SC2034
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }
die() { say "$*"; exit 2; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    die "This step needs root, and sudo is missing. As root, run: $*"
  fi
}

# Installs the Debian packages that are missing, and says which first.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so see to it yourself that you have the like of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq >&2 </dev/null || say "apt-get update failed; trying the lists that are there"
  as_root env DEBCONF_NOWARNINGS=yes DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null </dev/null
}

# Where a program may have come from elsewhere: need_program PROGRAM PACKAGE...
need_program() { command -v "$1" >/dev/null || need_packages "${@:2}"; }

need_sanitizer_packages() {
  need_program clang++ clang
  need_packages libgtest-dev libgmock-dev "libclang-rt-$(clang++ -dumpversion | cut -d . -f 1)-dev"
}

need_linters() {
  local linter
  for linter in clang-format clang-tidy shellcheck; do need_program $linter $linter; done
}

# shellcheck disable=SC2034
engine_packages=(podman runc uidmap mmdebstrap busybox-static)

# A build's output, unless it had nothing to do.
quietly() { grep --line-buffered -v -e 'no work to do' -e 'Re-checking globbed' >&2 || true; }

# The tests' engines make cgroups, which no namespace hides. One that is in use cannot be removed.
remove_engine_cgroups() {
  as_root find /sys/fs/cgroup -depth -type d \( -path '*/hive-tests*' -o -path '*/libpod_parent*' \) -delete 2>/dev/null || true
}
