# Shared by the scripts, which source it. It moves to the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if ! command -v go >/dev/null; then
  echo "ggufs builds with Go 1.26 or later; install it from https://go.dev/dl" >&2
  exit 1
fi

# Installs those of the named Debian packages that are missing. Elsewhere, it only names them.
install_packages() {
  local package missing=() sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "This may need your system's packages for: $*" >&2
    return
  fi
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
peers=${GGUFS_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/ggufs/peers}

# Puts the programs of environment.yml first on PATH, after installing them if that file has changed.
use_peers() {
  if ! cmp -s environment.yml "$peers/environment.yml"; then
    if [[ -z $conda ]]; then
      echo "The reference libraries come from conda-forge; install micromamba, mamba or conda" >&2
      return 1
    fi
    echo "Installing the reference libraries in $peers" >&2
    "$conda" env create --yes --quiet --prefix "$peers" --file environment.yml >&2 || exit
    cp environment.yml "$peers/"
  fi
  export PATH=$peers/bin:$PATH
}
