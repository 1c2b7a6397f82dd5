#!/usr/bin/env bash
# demo.sh FASHION_MNIST OUT: trains a BNDBM and a plain DBM with default options, and compares them.
set -euo pipefail
data=$1
out=$2
bndbm=$(dirname "$0")/../build/bin/bndbm
train=("$data"/train-{images-idx3,labels-idx1}-ubyte.gz)
test=("$data"/t10k-{images-idx3,labels-idx1}-ubyte.gz)

# show TITLE FIELD RESULT
show() { awk -v title="$1" -v field="$2" '$1 == field { printf "  %-28s %.2f%%\n", title, $2 }' <<<"$3"; }

mkdir -p "$out"
echo "Training a 784-500-100 BNDBM on 60,000 images"
"$bndbm" train "${train[0]}" --binarize threshold --out "$out/bndbm.pt" --pictures "$out" \
  --report "$out/report.html"
echo "Training a plain DBM in the same way"
"$bndbm" train "${train[0]}" --binarize threshold --out "$out/dbm.pt" --model dbm
echo "Fitting logistic regressions"
ours=$("$bndbm" probe "$out/bndbm.pt" "${train[@]}" "${test[@]}")
plain=$("$bndbm" probe "$out/dbm.pt" "${train[@]}" "${test[@]}" --no-controls)

echo
echo "Accuracy on 10,000 test images, from the 100 units of the top layer:"
show "BNDBM" accuracy "$ours"
show "plain DBM" accuracy "$plain"
show "untrained control" untrained_accuracy "$ours"
show "(from all 784 pixels)" raw_accuracy "$ours"
echo "The models, pictures and report are in $out/"
