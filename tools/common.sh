# Sourced by the scripts here: goes to the root of the checkout, and installs what they need.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/help.sh"
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL=$jobs

# Debian's and Ubuntu's names. PoCL is an OpenCL device for machines without a GPU.
build_packages=(g++ cmake ninja-build pkg-config libtbb-dev libhwloc-dev ocl-icd-opencl-dev
  opencl-clhpp-headers pocl-opencl-icd libxxhash-dev libcli11-dev nlohmann-json3-dev libhwy-dev
  libpng-dev libfftw3-dev libopenblas-dev libopenmpi-dev openmpi-bin)

# The kernel compiler, on the releases that have an LLVM for it. Only one libclc can be installed,
# and an OpenCL driver may need the one that is there.
case $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release 2>/dev/null) in
  bookworm | noble) llvm=16 ;;
  trixie) llvm=19 ;;
  *) llvm= ;;
esac
if [ -n "$llvm" ]; then
  build_packages+=("llvm-$llvm-dev" "libclang-$llvm-dev" "libclang-cpp$llvm-dev" "clang-$llvm")
  [ -e /usr/lib/clc/nvptx64--.bc ] || build_packages+=("libclc-$llvm")
fi

test_packages=("${build_packages[@]}" libgtest-dev libgmock-dev librapidcheck-dev oclgrind gfortran
  locales)
python_packages=(libffi-dev git)

# Installs those of the packages that are missing. Without apt, says what they are and goes on.
install_packages() {
  local package missing=() as_root=()
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "Ceria needs these packages, given by their Debian names. Install your system's" >&2
    echo "equivalents if the build does not find them: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == ?i* ]] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "Run this as root, then try again: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # One unreachable third-party source is no reason to stop: the installation will tell.
  "${as_root[@]}" apt-get -qq update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
    install --yes --no-install-recommends "${missing[@]}"
}

# Makes an environment with the tools of the Python package, and puts it first on the PATH. From
# conda-forge it has the oldest Python that the package supports.
use_python_tools() {
  local folder=$PWD/build/python-tools
  local tools=(numpy 'nanobind<3' scikit-build-core 'pytest>=9' ruff mypy numba mpi4py)
  install_packages "${test_packages[@]}" "${python_packages[@]}"
  if [ "$(cat "$folder/tools.txt" 2>/dev/null)" != "${tools[*]}" ]; then
    rm -rf "$folder"
    if command -v micromamba >/dev/null; then
      micromamba create --yes --prefix "$folder" --override-channels --channel conda-forge \
        python=3.11 pip openmpi=4.1 "${tools[@]}" >/dev/null
      # Without one of its own, mpi4py takes the system's Open MPI, as Ceria does.
      micromamba remove --yes --prefix "$folder" --force openmpi >/dev/null
    else
      install_packages python3-dev python3-venv
      python3 -m venv "$folder"
      "$folder/bin/pip" install --quiet "${tools[@]}"
    fi
    echo "${tools[*]}" >"$folder/tools.txt"
  fi
  PATH=$folder/bin:$PATH
}
