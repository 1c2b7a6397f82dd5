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

# python_layer FOLDER PYTHON: makes a virtual environment that also sees the packages of PYTHON.
python_layer() {
  local where='import sysconfig; print(sysconfig.get_path("platlib"))'
  "$2" -m venv --clear "${@:3}" "$1"
  echo "import site; site.addsitedir('$("$2" -c "$where")')" >"$("$1/bin/python" -c "$where")/below.pth"
}

# python_tools: makes $cache/tools, which adds the groups of pyproject.toml to the build's Python.
python_tools() {
  local wanted
  wanted=$(command -v python3; python3 -V; sed -n '/^\[dependency-groups\]/,/^$/p' pyproject.toml)
  [[ -f $cache/tools/.packages && $(<"$cache/tools/.packages") == "$wanted" ]] && return
  python3 -c 'import torch' || fail "this step needs a Python with the PyTorch of the build"
  echo "Getting the tools for Python into $cache/tools" >&2
  python_layer "$cache/tools" python3
  "$cache/tools/bin/pip" install -q --upgrade pip
  "$cache/tools/bin/pip" install -q --group test --group site
  echo "$wanted" >"$cache/tools/.packages"
}
