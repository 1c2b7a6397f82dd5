#!/usr/bin/env bash
# Builds, tests and benchmarks the CUDA kernels on a machine with no network.
#
#   gpu_check.sh pack       with a network and a conda tool: writes gpu-deps.tar.gz
#   gpu_check.sh            with that file, a GPU, the torch wheel, nvcc and CMake: runs the checks
#   gpu_check.sh rehearse   the same on the CPU, where there is no GPU
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
images=train-images-idx3-ubyte.gz

if [[ ${1:-} == pack ]]; then
  conda_prefix gpu benchmark fmt gmock gtest libhwy libpng nlohmann_json zlib
  tar -czf gpu-deps.tar.gz --exclude='lib*san.so*' --exclude='libgomp*' -C "$cache/gpu" include lib share \
    -C "$(scripts/get_fashion_mnist.sh)" "$images"
  du -h gpu-deps.tar.gz
  exit
fi

device=cuda
architectures=native
if [[ ${1:-} == rehearse ]]; then
  device=cpu
  architectures=90
else
  python3 -c 'import torch; assert torch.cuda.is_available()' ||
    fail "PyTorch sees no GPU; to try the script without one, pass 'rehearse'"
fi
[[ -f gpu-deps.tar.gz ]] || fail "run '$0 pack' on a machine with a network first"

build=$PWD/build-gpu
mkdir -p "$build/deps"
tar -xzf gpu-deps.tar.gz -C "$build/deps"
libtorch=$(python3 -c 'import torch; print(torch.__path__[0])')
# The packed libraries need the libstdc++ that came with them.
export LD_LIBRARY_PATH=$build/deps/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
LDFLAGS=-L$build/deps/lib cmake -S . -B "$build" -DCMAKE_PREFIX_PATH="$libtorch;$build/deps" \
  -DBNDBM_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=$architectures -DBNDBM_BUILD_PROGRAM=OFF
cmake --build "$build" -j "$(nproc)" --target bndbm_tests bndbm_benchmarks

BNDBM_TEST_DEVICE=$device OMP_NUM_THREADS=2 "$build/bin/bndbm_tests" --gtest_brief=1 \
  --gtest_filter='Kernels.*:RandomStream.*:*Supplement.*:Ais.Both*:Dbm.*:Training.*'
python3 benchmarks/run.py "$build/bin/bndbm_benchmarks" "$build/deps/$images" --device $device --eager-only
echo "The checks passed on $device after $SECONDS seconds."
