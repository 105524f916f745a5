# shellcheck shell=bash
# What the scripts share: installing packages, and building. Both write to standard error only, and read no input.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# install_packages GROUP... installs what is missing of those groups in packages.txt.
install_packages() {
  local replaces='Inst [^ ]+ \[|Remv '
  local wanted missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  mapfile -t wanted < <(for group; do sed -n "s/^$group //p" "$root/scripts/packages.txt"; done | tr ' ' '\n')
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so these packages must be here under your system's names: ${wanted[*]}" >&2
    return
  fi
  # shellcheck disable=SC2016 # The fields are dpkg-query's.
  mapfile -t missing < <(printf '%s\n' "${wanted[@]}" |
    grep -vxFf <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "${wanted[@]}" 2>/dev/null |
      sed -n 's/^installed //p'))
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}" >&2
  "${apt[@]}" -qq update </dev/null >&2
  apt+=(-qq install --yes --no-install-recommends "${missing[@]}")
  # To sync each of Boost's 15,000 files can take a minute. One sync at the end will do, unless a package is replaced.
  [[ $("${apt[@]}" --simulate </dev/null) =~ $replaces ]] || apt+=(-o DPkg::Options::=--force-unsafe-io)
  "${apt[@]}" </dev/null >&2
  sync --file-system /usr
}

# configure FOLDER CMAKE_ARGUMENT...
configure() {
  local folder=$1
  shift
  cmake -S "$root" -B "$folder" -G Ninja -DCMAKE_CXX_COMPILER_LAUNCHER=ccache --log-level=WARNING "$@" </dev/null >&2
}

# build FOLDER TARGET... says nothing if they are up to date. Copies of the project share their objects in ccache.
build() {
  local folder=$1
  shift
  CCACHE_BASEDIR=$root NINJA_STATUS='[%f/%t] ' ninja -C "$folder" -j "$(nproc)" "$@" </dev/null |
    sed -u '/^ninja: \(Entering\|no work\)/d; /Re-checking globbed/d' >&2
}
