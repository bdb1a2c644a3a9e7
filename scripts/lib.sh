# Every script sources this file. It sets $root to the checkout, and defines the helpers below.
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

# A script that must not install anything sets $may_install to false. need_packages then only adds the names
# of missing packages to $missing_packages, so that the script can report them all at once.
may_install=true
missing_packages=()

# Installs those of the named Debian packages that are missing, after saying which they are.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so please install the equivalents of these yourself: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! $may_install; then
    missing_packages+=("${missing[@]}")
    return
  fi
  say "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq >&2 </dev/null || say "apt-get update failed; trying the lists that are there"
  as_root env DEBCONF_NOWARNINGS=yes DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null </dev/null
}

# need_program PROGRAM PACKAGE... installs the packages only if the program is not on PATH, since the user may
# have it from somewhere other than Debian.
need_program() { command -v "$1" >/dev/null || need_packages "${@:2}"; }

# need_conda_program PROGRAM PACKAGE puts a program that Debian 12 lacks on PATH, from conda-forge. Without
# micromamba it does nothing, so the caller must check whether the program is there afterwards.
need_conda_program() {
  ! command -v "$1" >/dev/null || return 0
  if [[ ! -x $root/build/$1/bin/$1 ]] && command -v micromamba >/dev/null; then
    say "Installing with micromamba, under build/$1: $2"
    micromamba create -y -q -p "$root/build/$1" -c conda-forge "$2" >&2
  fi
  PATH=$PATH:$root/build/$1/bin
}

# need_conda_package NAME ARGUMENT... installs a package under build/NAME. Without micromamba, it does nothing.
need_conda_package() {
  [[ -d $root/build/$1 ]] || ! command -v micromamba >/dev/null ||
    micromamba create -y -q -p "$root/build/$1" -c conda-forge "${@:2}" >&2
}

# Puts Node.js 22 on PATH if the system's is older. Without micromamba, it does nothing.
need_node_22() {
  (($(node -p 'parseInt(process.versions.node)') < 22)) && command -v micromamba >/dev/null || return 0
  if [[ ! -x $root/build/node/bin/node ]]; then
    say "Installing with micromamba, under build/node: Node.js 22"
    micromamba create -y -q -p "$root/build/node" -c conda-forge nodejs=22 >&2
  fi
  PATH=$root/build/node/bin:$PATH
}

# Installs E2B's client under build/e2b, and beside it one that creates and connects without /v2.
need_e2b_clients() {
  [[ -d $root/build/e2b/node_modules/e2b-before-v2 ]] ||
    npm install --no-audit --no-fund --loglevel=error --prefix "$root/build/e2b" e2b@2.62.1 e2b-before-v2@npm:e2b@2.46.1 >&2
}

need_build_packages() {
  need_program cmake cmake
  need_program ninja ninja-build
  need_program c++ g++
  need_program git git
  need_program npm nodejs npm ca-certificates
  need_packages libboost-program-options-dev libyaml-cpp-dev libseccomp-dev libssl-dev libtree-sitter-dev libfmt-dev \
    nlohmann-json3-dev libtomlplusplus-dev libarchive-dev libcurl4-openssl-dev zlib1g-dev
}

# Installs the console's packages under build/web, with those that only its linters and its browser tests need.
need_web_packages() {
  need_program cmake cmake
  need_program npm nodejs npm ca-certificates
  cmake -DFOLDER="$root/build/web" -P "$root/cmake/WebPackages.cmake"
}

need_sanitizer_packages() {
  local version
  need_program clang++ clang
  version=$(clang++ -dumpversion 2>/dev/null | cut -d . -f 1) || true
  need_packages libgtest-dev libgmock-dev "libclang-rt-${version:+$version-}dev"
}

# need_linters [NAME...] installs the named linters, or all of them.
need_linters() {
  local linter
  (($#)) || set -- clang-format clang-tidy shellcheck mypy ruff actionlint
  for linter in "$@"; do
    case $linter in
      ruff) need_conda_program ruff ruff=0.16 ;; # Another minor version may format differently.
      actionlint) need_conda_program actionlint actionlint ;;
      *) need_program "$linter" "$linter" ;;
    esac
  done
}

# shellcheck disable=SC2034
engine_packages=(podman runc uidmap mmdebstrap busybox-static)

# Passes a build's output on to standard error, except for the lines that only say there was nothing to do.
quietly() { grep --line-buffered -v -e 'no work to do' -e 'Re-checking globbed' >&2 || true; }

# The tests' engines create cgroups, and no namespace keeps those from the machine. This is safe while other
# tests run, because the kernel refuses to remove a cgroup that is in use.
remove_engine_cgroups() {
  as_root find /sys/fs/cgroup -depth -type d \( -path '*/hive-tests*' -o -path '*/libpod_parent*' \) -delete 2>/dev/null || true
}
