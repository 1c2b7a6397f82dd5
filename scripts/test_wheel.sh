#!/usr/bin/env bash
# test_wheel.sh JOBS [PYTEST_OPTION...]: makes the wheel from what build/ has compiled, installs it
# outside the checkout, and tests it there.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

if [[ ${BNDBM_PYTHON:-} != ON ]]; then
  echo "With a LIBTORCH of your own, the Python package is not built, and its tests are skipped." >&2
  exit
fi
python_tools
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# pip leaves settings of its own in CMake's cache.
cp build/CMakeCache.txt "$work"
status=0
"$cache/tools/bin/pip" wheel -q --no-build-isolation --no-deps -Cbuild-dir=build -w "$work" . ||
  status=$?
cp "$work/CMakeCache.txt" build
cmake build --log-level=WARNING >/dev/null
((status == 0)) || exit "$status"

python_layer "$work/venv" "$cache/tools/bin/python" --without-pip
"$cache/tools/bin/pip" --python "$work/venv/bin/python" install -q --no-deps "$work"/bndbm-*.whl
cd "$work"
OMP_NUM_THREADS=1 venv/bin/python -m pytest -q -n "$1" -p no:cacheprovider "${@:2}" "$root/tests/python"
