#!/usr/bin/env bash
# Builds, tests and benchmarks the CUDA back end on a machine with no network.
#
#   gpu_check.sh pack       with a network and a conda tool: writes gpu-deps.tar.gz
#   gpu_check.sh            with that file, a GPU, the torch wheel, nvcc and CMake: runs the checks
#   gpu_check.sh rehearse   the same where there is no GPU: the tests on the stand-in, the rest on
#                           the CPU
#
# Every check runs even if an earlier one has failed.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
data=({train,t10k}-{images-idx3,labels-idx1}-ubyte.gz)

if [[ ${1:-} == pack ]]; then
  conda_prefix gpu benchmark cli11 fmt gmock gtest libhwy libjpeg-turbo libpng nlohmann_json zlib
  tar -czf gpu-deps.tar.gz --exclude='lib*san.so*' --exclude='libgomp*' -C "$cache/gpu" include lib share \
    -C "$(scripts/get_fashion_mnist.sh)" "${data[@]}"
  du -h gpu-deps.tar.gz
  exit
fi

device=cuda
flags=(-DBNDBM_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=native)
if [[ ${1:-} == rehearse ]]; then
  device=cpu
  flags=(-DBNDBM_CUDA=OFF)
else
  python3 -c 'import torch; assert torch.cuda.is_available()' ||
    fail "PyTorch sees no GPU; to try the script without one, pass 'rehearse'"
fi
[[ -f gpu-deps.tar.gz ]] || fail "run '$0 pack' on a machine with a network first"

build=$PWD/build-gpu
mkdir -p "$build/deps"
tar -xzf gpu-deps.tar.gz -C "$build/deps"
data=("${data[@]/#/$build/deps/}")
libtorch=$(python3 -c 'import torch; print(torch.__path__[0])')
# The packed libraries need the libstdc++ that came with them.
export LD_LIBRARY_PATH=$build/deps/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export PYTHONUNBUFFERED=1
# Ninja, unlike make, starts on a target before those that it links are done.
command -v ninja >/dev/null && export CMAKE_GENERATOR=Ninja
LDFLAGS=-L$build/deps/lib cmake -S . -B "$build" -DCMAKE_PREFIX_PATH="$libtorch;$build/deps" \
  --log-level=WARNING -DBNDBM_MPI=OFF "${flags[@]}"
cmake --build "$build" -j "$(nproc)" --target bndbm_tests bndbm_benchmarks >"$build/log" ||
  fail "$(tail -n 40 "$build/log")"
export OMP_NUM_THREADS=2

failed=()
# check TITLE COMMAND...
check() {
  printf '\n## %s (from second %s)\n' "$1" "$SECONDS"
  "${@:2}" || failed+=("$1")
}

tests() { BNDBM_TEST_DEVICE=cuda "$build/bin/bndbm_tests" --gtest_brief=1 --gtest_filter="$1"; }

# The same seed and options on the GPU and on the CPU, whose figures are the control.
accuracy() {
  for where in $device cpu; do
    local start=$SECONDS model=$build/$where.pt
    "$build/bin/bndbm" train "${data[0]}" --epochs 5 --device "$where" --out "$model" >/dev/null 2>&1 &&
      echo "Trained on $where in $((SECONDS - start)) seconds" &&
      "$build/bin/bndbm" probe "$model" "${data[@]}" --no-controls --device $device --json |
      tee "$build/$where.json" || return 1
  done
  python3 -c 'import json, sys
ours, control = (json.load(open(name))["accuracy"] for name in sys.argv[1:])
sys.exit(abs(ours - control) > 1.5)' "$build/$device.json" "$build/cpu.json"
}

check "Each op against its reference" tests 'Kernels.*'
check "The samplers' distributions" tests 'RandomStream.*:*Supplement.Gibbs*:*MixedModel.Samples*:Ais.Both*'
check "Training and commands against the CPU" tests 'Device*:Training.Reference*:Training.*EachKind'
check "opcheck" python3 tests/torch_ops/opcheck.py "$build/lib/libbndbm.so" $device
check "Accuracy on Fashion-MNIST" accuracy
check "Times" python3 benchmarks/gpu.py "$build/bin/bndbm_benchmarks" "${data[0]}" $device

((${#failed[@]} == 0)) || fail "these checks failed: ${failed[*]}"
echo "All checks passed on $device in $SECONDS seconds."
