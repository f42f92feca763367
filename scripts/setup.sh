# Shared by the other scripts, which source it. It installs what is missing.
#
# On Debian 12 that is everything. Elsewhere, install MLIR 22 with its tools,
# lld, CMake, Ninja, GoogleTest and Python, and set MLIR_DIR.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD

say() { printf '== %s\n' "$*"; }
fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

is_debian_12() { grep -qsx VERSION_CODENAME=bookworm /etc/os-release; }

install_debian_packages() {
  local package missing=() sudo=()
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  say "Installing Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "install them as root, then run this again"
    sudo=(sudo)
  fi
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
    -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

set_up_toolchain() {
  if is_debian_12; then
    local packages=(ccache cmake g++ git libgtest-dev libzstd-dev mpich
      ninja-build python3-dev python3-venv zlib1g-dev)
    [[ -n ${MLIR_DIR:-} ]] || packages+=(clang-22 clang-format-22 clang-tidy-22
      clang-tools-22 libclang-rt-22-dev libmlir-22-dev lld-22 llvm-22-dev
      llvm-22-tools mlir-22-tools)
    install_debian_packages "${packages[@]}"
  fi

  : "${MLIR_DIR:=/usr/lib/llvm-22/lib/cmake/mlir}"
  [[ -f $MLIR_DIR/MLIRConfig.cmake ]] ||
    fail "no MLIRConfig.cmake in $MLIR_DIR; install MLIR 22 and set MLIR_DIR"
  PATH=$(realpath -m "$MLIR_DIR/../../../bin"):$PATH
  local tool
  for tool in cmake ninja python3 ld.lld; do
    command -v $tool >/dev/null || fail "$tool is missing; please install it"
  done

  # Relative paths in the cache's keys let every checkout share it.
  export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}

# install_python_packages GROUP installs scripts/requirements-GROUP.txt in .venv.
install_python_packages() {
  if ! .venv/bin/python -c 'import pip' 2>/dev/null; then
    say "Creating .venv"
    python3 -m venv .venv
  fi
  local wanted=scripts/requirements-$1.txt installed=.venv/requirements-$1.txt
  cmp -s "$wanted" "$installed" && return
  say "Installing in .venv: $(grep -v '^#' "$wanted" | xargs)"
  .venv/bin/python -m pip install -q --disable-pip-version-check -r "$wanted"
  cp "$wanted" "$installed"
}

set_up_python() {
  install_python_packages build
  site_packages=$(.venv/bin/python -c \
    'import sysconfig; print(sysconfig.get_path("purelib"))')
  echo "$root/build/python" >"$site_packages/moe_mlir.pth"
}

# is_usable_toolkit ROOT asks for CUDA 12.8, the first to assemble PTX 8.7.
is_usable_toolkit() {
  [[ -f $1/include/cuda.h && -x $1/bin/ptxas ]] || return 1
  local version
  version=$(sed -n 's/^#define CUDA_VERSION \([0-9]*\).*/\1/p' "$1/include/cuda.h")
  ((${version:-0} >= 12080))
}

set_up_cuda() {
  for cuda_root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /usr ""; do
    [[ -n $cuda_root ]] && is_usable_toolkit "$cuda_root" && break
  done
  if [[ -z $cuda_root ]]; then
    install_python_packages cuda
    cuda_root=$site_packages/nvidia/cu13
  fi
  # Only ptxas goes first: its folder may be /usr/bin, with another LLVM's tools.
  mkdir -p build/cuda
  ln -sf "$(realpath "$cuda_root/bin/ptxas")" build/cuda/ptxas
  PATH=$root/build/cuda:$PATH
}

configure() {
  local options=(-DMLIR_DIR="$MLIR_DIR" -DCUDAToolkit_ROOT="$cuda_root"
    -UMOE_CUDA_INCLUDE_DIR -UMOE_PTXAS
    -DMOE_ENABLE_PYTHON=ON -DPython_EXECUTABLE="$root/.venv/bin/python")
  # A build directory keeps the generator and compiler that it was made with.
  if [[ ! -f build/CMakeCache.txt ]]; then
    options+=(-G Ninja)
    if [[ -z ${CXX:-} ]] && command -v clang++ >/dev/null; then
      options+=(-DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++)
    fi
    if command -v ccache >/dev/null; then
      options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
    fi
  fi
  cmake -S . -B build --log-level=WARNING "${options[@]}" >/dev/null
}

# build [TARGET...]
build() {
  say "Building"
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "${@:-all}"
}

set_up() {
  set_up_toolchain
  set_up_python
  set_up_cuda
  configure
}
