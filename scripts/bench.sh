#!/usr/bin/env bash
# bench.sh FASHION_MNIST [ALIGNMENT]: gets the peers, and runs the benchmarks. Use an idle machine.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

python3 -c 'import sys, sklearn, torch; assert sys.version_info >= (3, 12)' ||
  fail "the baselines need Python 3.12 or later with torch and scikit-learn"
peers=$cache/peers
if [[ ! -d $peers/rbms ]]; then
  python3 -m pip install -q --target "$peers" h5py matplotlib tqdm
  # Without its dependencies, which would bring a second PyTorch.
  python3 -m pip install -q --no-deps --target "$peers" rbms==0.6.0
fi

# A pinned OpenBLAS kernel would slow scikit-learn down.
env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PYTHONPATH="$peers" OMP_NUM_THREADS=2 \
  python3 benchmarks/run.py build/bin/bndbm_benchmarks "$1/train-images-idx3-ubyte.gz" "${@:2}"
OMP_NUM_THREADS=2 build/bin/bndbm_estimators
