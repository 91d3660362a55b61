# Sourced by the scripts: where things are, and what the build needs.
# shellcheck shell=bash disable=SC2034  # the variables are for the scripts that source this

project_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache_folder=${XDG_CACHE_HOME:-$HOME/.cache}/qualify
venv=$cache_folder/venv

# Those whose code is in the binary.
linked_packages=(
  nlohmann-json3-dev libcli11-dev libfmt-dev libspdlog-dev libssl-dev libcurl4-openssl-dev
  libtomlplusplus-dev libre2-dev libhwy-dev libzstd-dev libboost1.74-dev rapidjson-dev
  libpugixml-dev libarchive-dev libyaml-cpp-dev zlib1g-dev liblzma-dev
)
build_packages=(g++ cmake ninja-build pkg-config "${linked_packages[@]/libboost1.74/libboost}")
# For the demo, and for what the tests fetch.
model_packages=(ca-certificates curl python3-venv)
portable_packages=(make perl dpkg-dev file python3)
test_packages=(
  libgtest-dev libgmock-dev librapidcheck-dev libmpfr-dev libbenchmark-dev dpkg-dev file
  groff-base xz-utils time zstd
)
# Ubuntu has Chromium only as a snap, which apt cannot install in a container.
if grep -qsx ID=debian /etc/os-release; then
  test_packages+=(chromium)
fi
cluster_packages=(slurm-client iproute2)
cluster_daemons=(munge slurmctld slurmd)
lint_packages=(clang-format clang-tidy shellcheck jq)

# Messages go to standard error, since callers read a path from standard output.
say() {
  echo "${0##*/}: $*" >&2
}

fail() {
  say "$@"
  exit 1
}

# Prints those of the named Debian packages that are not installed.
missing_packages() {
  comm -23 <(printf '%s\n' "$@" | sort) \
    <(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null |
      sed -n 's/ installed$//p' | sort)
}

# Waits for other scripts that fill the named part of the cache, and holds it until this one exits.
lock_cache() {
  local descriptor
  mkdir -p "$cache_folder"
  exec {descriptor}>"$cache_folder/$1.lock"
  flock "$descriptor"
}
