#!/usr/bin/env bash
# Gets what the build needs, and writes build/environment.sh to say where it is.
#
# LibTorch is the one that $LIBTORCH names, else conda-forge's, else that of the torch wheel.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

torch_version=2.13
debian_packages=(cmake ninja-build ccache libbenchmark-dev libcli11-dev libfmt-dev libgmock-dev
  libgtest-dev libhwy-dev libjpeg-dev libpng-dev nlohmann-json3-dev zlib1g-dev)

use_system_packages() {
  apt_install "${debian_packages[@]}" ||
    echo "Could not install with apt, so these must be there already: ${debian_packages[*]}" >&2
}

command -v "${CXX:-c++}" >/dev/null || apt_install g++ || fail "install g++ 12 or later"

tools=
if [[ -n ${LIBTORCH:-} ]]; then
  [[ -d $LIBTORCH/lib && -d $LIBTORCH/include ]] ||
    fail "LIBTORCH must name a folder that holds lib and include, and $LIBTORCH does not"
  use_system_packages
  libtorch=$(realpath "$LIBTORCH")
elif [[ -n $conda_tool ]]; then
  conda_prefix conda "libtorch=$torch_version.*=cpu*" "pytorch=$torch_version.*=cpu*" python=3.12 \
    benchmark ccache cli11 cmake fmt gmock gtest libhwy libjpeg-turbo libpng ninja nlohmann_json \
    pillow pip safetensors scikit-learn zlib
  libtorch=$cache/conda
  tools=$libtorch/bin
else
  use_system_packages
  tools=$cache/venv/bin
  if [[ ! -f $cache/venv/.torch-$torch_version ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv python3-dev
    python3 -m venv --clear "$cache/venv"
    "$tools/pip" install -q "torch==$torch_version.*" pillow safetensors scikit-learn
    touch "$cache/venv/.torch-$torch_version"
  fi
  libtorch=$("$tools/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/torch
fi

mkdir -p build
{
  [[ -z $tools ]] || printf 'export PATH=%q:$PATH BNDBM_PYTHON=ON\n' "$tools"
  printf 'export CMAKE_PREFIX_PATH=%q\n' "$libtorch"
  if PATH=$tools:$PATH command -v ccache >/dev/null; then
    echo 'export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_SLOPPINESS=pch_defines,time_macros'
  fi
} >build/environment.new
# CMake would keep the paths that it found under another LibTorch.
cmp -s build/environment.new build/environment.sh || rm -f build/CMakeCache.txt
mv build/environment.new build/environment.sh
