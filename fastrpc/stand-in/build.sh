#!/bin/sh
# Builds the stand-in for both hosts into the folder $1, or else beside its source. Needs clang 22 and lld 22.
set -eu
cd "$(dirname "$0")"
out=${1:-.}

for host in aarch64 x86_64; do
  # `nodelete` keeps the code of the thread that watches the server loaded.
  clang-22 --target=$host-linux-gnu -std=c11 -Os -Wall -Wextra -Wconversion -Werror -ffreestanding -nostdlib \
    -fPIC -fvisibility=hidden -fno-stack-protector -fno-ident -shared -fuse-ld=lld -s \
    -Wl,-soname,libcdsprpc.so,-z,nodelete,-Bsymbolic,--build-id=none \
    cdsprpc.c -o "$out/libcdsprpc-$host.so"
  chmod -x "$out/libcdsprpc-$host.so"
done
