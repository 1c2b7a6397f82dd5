#!/usr/bin/env bash
# Prints a folder that holds Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), getting it if need be.
set -euo pipefail
source "$(dirname "$0")/common.sh"

debian=/usr/share/datasets/fashion-mnist
if [[ -d $debian ]] || apt_install dataset-fashion-mnist; then
  echo "$debian"
  exit
fi

mkdir -p "$cache/fashion-mnist"
cd "$cache/fashion-mnist"
# The sums are SHA-256 of the decompressed files.
while read -r name sum; do
  [[ -f $name ]] && continue
  curl -fsSL -o partial "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/$name"
  [[ $(gzip -dc partial | sha256sum) == "$sum  -" ]] || fail "$name has a wrong checksum; try again"
  mv partial "$name"
done <<'SUMS'
t10k-images-idx3-ubyte.gz 5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b
t10k-labels-idx1-ubyte.gz 0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34
train-images-idx3-ubyte.gz c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888
train-labels-idx1-ubyte.gz bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9
SUMS
pwd
