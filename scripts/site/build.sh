#!/usr/bin/env bash
# Builds the manual as a site in build/site. A broken link or a faulty docstring is an error.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/common.sh

python_tools
if [[ -n $conda_tool ]]; then
  conda_prefix doxygen doxygen
  PATH=$PATH:$cache/doxygen/bin
fi
command -v doxygen >/dev/null || apt_install doxygen || fail "install doxygen"

rm -rf build/site build/site-source
"$cache/tools/bin/python" scripts/site/pages.py build/site-source
doxygen scripts/site/Doxyfile
PYTHONPATH=python "$cache/tools/bin/python" -m sphinx -q -W --keep-going -c scripts/site \
  -d build/site-source/.doctrees build/site-source build/site
echo "The manual starts at build/site/index.html"
