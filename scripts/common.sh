# What the set-up scripts share. Sourced, not run.

# Downloads are kept here, for every checkout.
cache=${BNDBM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bndbm}
conda_tool=$(type -P micromamba mamba conda | head -n 1 || true)

fail() {
  echo "bndbm: $*" >&2
  exit 1
}

# apt_install PACKAGE...: installs those that are missing. Fails where that cannot be done.
apt_install() {
  command -v apt-get >/dev/null || return 1
  dpkg -s "$@" >/dev/null 2>&1 && return
  local root=()
  [[ $EUID == 0 ]] || root=(sudo)
  "${root[@]}" apt-get update -qq >&2 &&
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >&2
}

# conda_prefix NAME PACKAGE...: makes $cache/NAME from conda-forge, unless it has these packages.
conda_prefix() {
  local prefix=$cache/$1
  shift
  [[ -f $prefix/.packages && $(<"$prefix/.packages") == "$*" ]] && return
  [[ -n $conda_tool ]] || fail "this step needs micromamba, mamba or conda on the PATH"
  echo "Getting $* into $prefix" >&2
  rm -rf "$prefix"
  "$conda_tool" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$prefix/.packages"
}
