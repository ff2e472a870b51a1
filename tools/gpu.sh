#!/usr/bin/env bash
# What ./dev gpu and ./dev gpu-packages run:
#   gpu.sh check BUILD_FOLDER [DEPENDENCY_FOLDER...]
#   gpu.sh download FOLDER
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
results=()
failed=0

say() { echo "dev: $*" >&2; }

download() {
  local boost benchmark
  boost=$(dpkg-query -W -f '${Version}' libboost-serialization-dev | cut -d . -f 1,2)
  benchmark=$(dpkg-query -W -f '${Depends}' libbenchmark-dev | cut -d ' ' -f 1)
  mkdir -p "$1"
  cd "$1"
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download \
    "libboost$boost-dev" "libboost-serialization$boost"{-dev,.0} libbenchmark-dev "$benchmark" \
    libeigen3-dev libhwy-dev nlohmann-json3-dev libxxhash-dev libgtest-dev libgmock-dev \
    zlib1g-dev libcli11-dev libstb-dev dataset-fashion-mnist
}

# Prints a folder's install prefix: itself, or else the .deb files in it, unpacked.
prefix_of() {
  local package prefix
  prefix=$(realpath -e "$1")
  for package in "$1"/*.deb; do
    [[ -f $package ]] || continue
    dpkg-deb --extract "$package" "$build/packages"
    prefix=$build/packages/usr
  done
  echo "$prefix"
}

# Runs a command, and notes its outcome and time for the summary.
stage() {
  local start=$SECONDS outcome=passed
  say "$1"
  "${@:2}" || outcome=FAILED failed=1
  results+=("$(printf '%-7s %4d s  %s' "$outcome" $((SECONDS - start)) "$1")")
}

sanitized() {
  # The tests of running out of memory make calls fail on purpose.
  DYNET_TEST_GPU=real compute-sanitizer --error-exitcode 1 --report-api-errors no --tool "$@"
}

sanitize() {
  local job status=0 jobs=() tool
  for tool in memcheck racecheck synccheck; do
    sanitized "$tool" "$build/tests/cuda_test" --gtest_brief=1 &
    jobs+=($!)
  done
  sanitized memcheck "$build/tests/conformance" --dynet-gpus 1 | grep '^=====' &
  jobs+=($!)
  for job in "${jobs[@]}"; do wait "$job" || status=1; done
  return "$status"
}

accuracies() {
  "$build/examples/fashion_mnist" --dynet-seed 1 --data "$@" |
    sed -n 's/^Test accuracy by .*: \(.*\)%$/\1/p'
}

# By backprop and by evolution. Rounding alone sets two runs up to a point apart.
compare_accuracy() {
  paste <(accuracies "$1") <(accuracies "$1" --dynet-gpus 1) | awk '
    { print "CPU " $1 "%, GPU " $2 "%" }
    NF == 2 && $2 >= $1 - 1 { ++good }
    END { exit good != 2 }'
}

benchmark() {
  local programs peers
  local names="tiny gaussian noisy_mlp vae convnet tagger1 tagger32 tree1 tree32 rnnlm"
  programs=$(printf %q "$build/benchmarks") peers=$(printf %q "$root/benchmarks/peers")
  JAX_COMPILATION_CACHE_DIR=$build/jax python3 "$root/benchmarks/ratio.py" gpu \
    "$programs/workloads --dynet-gpus 1 all 0.6 && $programs/es_workloads --dynet-gpus 1 all 0.6" \
    "python3 $peers/peer_torch.py cuda 1 0.6 $names" "python3 $peers/peer_jax_es.py 0.6"
}

check() {
  build=$1
  local folder prefix prefixes="" options architecture data=/usr/share/datasets/fashion-mnist
  read -ra options <<<"${CMAKE_ARGS:-}"
  mkdir -p "$build"
  for folder in "${@:2}"; do
    prefix=$(prefix_of "$folder")
    prefixes+="$prefix;"
    if [[ -d $prefix/${data#/usr/} ]]; then data=$prefix/${data#/usr/}; fi
  done
  architecture=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    grep -E '^[0-9]+\.[0-9]$' | tr -d . | sort -u | paste -sd ';') || architecture=""
  cmake -S "$root" -B "$build" --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefixes" \
    -DDYNET_LITE_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES="${architecture:-90}" -DDYNET_LITE_MPI=OFF \
    -DBUILD_TESTING=ON -DDYNET_LITE_EXAMPLES=ON -DDYNET_LITE_BENCHMARKS=ON "${options[@]}"
  cmake --build "$build" --parallel "$(nproc)" --target gpu_tests workloads es_workloads fashion_mnist
  results+=("$(printf '%-7s %4d s  %s' passed "$SECONDS" build)")

  # This exits with 77 if there is no GPU to use, which ctest would count as a pass.
  if DYNET_TEST_GPU=real "$build/tests/cuda_test" --gtest_filter=Gpu.AddsOffsets --gtest_brief=1 ||
    (($? != 77)); then
    # One at a time: processes take turns on a GPU, and each of the tests' many waits costs a turn.
    stage tests ctest --test-dir "$build" --output-on-failure --no-tests=error --tests-regex '\.gpu\.real'
    stage "Fashion-MNIST as on the CPU" compare_accuracy "$data"
    stage "speed targets" benchmark
    stage compute-sanitizer sanitize
  else
    results+=("SKIPPED         all the rest, for want of a GPU")
    failed=77
  fi
  printf '%s\n' "${results[@]}"
  exit "$failed"
}

"$@"
