#!/usr/bin/env bash
# Uses the built library from outside the checkout: as a moved archive, and from a git URL.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$root/tests/consumer" source

# build_and_run FOLDER CMAKE_OPTION...
build_and_run() {
  cmake -S source -B "$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_FLAGS= "${@:2}"
  cmake --build "$1" -j "$(nproc)"
  env -i "$1/app"
}

cpack --config "$root/build/CPackConfig.cmake" -B archive
mkdir package
tar -xf archive/bndbm-*.tar.gz -C package --strip-components 1
rm -r archive

printf '0,1,1\n1,0,0\n' >rows.csv
env -i package/bin/bndbm train rows.csv --layers 4 --epochs 5 --out rows.pt
env -i package/bin/bndbm info package/share/bndbm/pretrained/fashion-mnist.pt
python3 source/doc_blocks.py "$root" more
cp "$root/tests/compatibility/first_release.cpp" more/program_first_release.cpp
# The package alone must be enough to find LibTorch.
CMAKE_PREFIX_PATH= build_and_run installed -DCMAKE_PREFIX_PATH="$work/package" -DMORE_SOURCES="$work/more"
for program in installed/program_*; do
  env -i "$program"
done

mkdir -p other/lib other/include/torch/headeronly
touch other/lib/libtorch_cpu.so
printf '#define TORCH_VERSION_MAJOR 2\n#define TORCH_VERSION_MINOR 99\n' \
  >other/include/torch/headeronly/version.h
if cmake -S source -B mismatched -G Ninja -DCMAKE_PREFIX_PATH="$work/package;$work/other" &>said; then
  echo "the package accepted another LibTorch" >&2
  exit 1
fi
grep 'was built with LibTorch' said

build_and_run fetched -DGIT_URL="file://$root" -DGIT_TAG="$(git -C "$root" rev-parse HEAD)"
