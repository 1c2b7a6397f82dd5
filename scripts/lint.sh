#!/usr/bin/env bash
# lint.sh JOBS: checks all C++ and Python. Needs a configured build/ and a conda tool.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

conda_prefix lint clang=22 clang-format=22 clang-tools=22 mypy python=3.12 ruff
python_tools
tools=$cache/lint/bin
files() { git ls-files --cached --others --exclude-standard -z -- "$@"; }

files '*.h' '*.cpp' '*.cu' | xargs -0 "$tools/clang-format" --dry-run --Werror
"$tools/ruff" check
"$tools/ruff" format --check
files '*.py' '*.pyi' ':!tests' |
  xargs -0 "$tools/mypy" --python-executable "$cache/tools/bin/python"

# clang cannot read GCC's precompiled header, nor the flags of its passes.
mkdir -p build/lint
sed -E 's/ -(include [^ ]*cmake_pch.hxx|Winvalid-pch|fsched[a-z-]*|fno-tree-[a-z]*)//g' \
  build/compile_commands.json >build/lint/compile_commands.json
"$tools/python" "$tools/run-clang-tidy" -quiet -j "$1" -p build/lint -config-file .clang-tidy \
  -clang-tidy-binary "$tools/clang-tidy" -header-filter "^$PWD/(benchmarks|examples|include|python|src|tests|torch_ops)/" \
  '^(?!.*cmake_pch)'
