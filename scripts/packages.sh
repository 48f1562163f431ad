# shellcheck shell=bash disable=SC2034
# What the build and the tests need, by Debian's names unless marked, and how to get it. Sourced by the other scripts.

own_processor=$HOSTTYPE
own_platform=linux-${own_processor/x86_64/64} # conda's name for it

build_packages=(gcc libc6-dev make cmake libdw-dev libelf-dev libunwind-dev liblzma-dev libjansson-dev
    libyaml-dev libiberty-dev libreadline-dev libbz2-dev)
# RHEL and its rebuilds have libunwind-devel in EPEL, and libyaml-devel in the CRB or PowerTools repository.
dnf_build_packages=(gcc glibc-devel make cmake gawk elfutils-devel elfutils-libelf-devel libunwind-devel xz-devel
    jansson-devel libyaml-devel binutils-devel readline-devel)
conda_build_packages=("gcc_$own_platform=16" "sysroot_$own_platform=2.17" make cmake elfutils libunwind liblzma-devel
    jansson yaml readline)
test_packages=(g++ gdb elfutils binutils util-linux procps xz-utils libcmocka-dev python3 python3-pytest
    python3-pytest-xdist python3-pexpect openssl iproute2)
heavy_packages=(clang libclang-rt-dev lldb musl-tools rustc golang-go default-jdk-headless nodejs python3-dev
    python3-mpi4py gfortran
    openmpi-bin libopenmpi-dev slurmctld slurmd slurm-client munge redis-server nginx-light libfuse3-dev
    dwz lld libucx0 libdebuginfod1 libc6-dbg fuse3 libgoogle-glog-dev libabsl-dev graphviz
    chromium chromium-driver python3-selenium
    python3-filelock python3-requests python3-httpx python3-uvloop
    libomp-dev gfortran libhdf5-openmpi-dev pkg-config
    gdbserver less zsh man-db dpkg-dev file git runsc systemd rpm cpio)
fuzz_packages=(clang libclang-rt-dev python3)
cross_packages=(gcc-aarch64-linux-gnu g++-aarch64-linux-gnu qemu-user make cmake python3-pytest)
# For arm64: the libraries of the cross-build, and all that the guest holds.
aarch64_packages=(libdw-dev libelf-dev libunwind-dev liblzma-dev libjansson-dev libyaml-dev libiberty-dev
    libreadline-dev libbz2-dev libcmocka-dev base-files bash dash coreutils grep sed util-linux procps libc-bin iproute2
    busybox-static binutils elfutils gdb-minimal libgomp1 python3-pytest python3-pexpect openmpi-bin)
lint_packages=(clang clang-format clang-tidy shellcheck flake8 mypy)

parts=${HANGDIAG_PARTS:-$HOME/.cache/hangdiag-test-parts}
# What a build with conda-forge's compiler must not use: these are for this machine's glibc.
system_folders="/usr/include;/usr/include/libiberty;/usr/lib64;/lib64"
system_folders+=";/usr/lib/$own_processor-linux-gnu;/lib/$own_processor-linux-gnu"
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# missing_packages NAME...: prints those that are not installed.
missing_packages() {
    local installed package
    if command -v apt-get >/dev/null; then
        installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
    else
        installed=$(rpm --query --all --queryformat '[%{PROVIDES}\n]')
    fi
    for package in "$@"; do
        grep -qxF "$package" <<<"$installed" || echo "$package"
    done
}

# install_with MANAGER NAME...: installs those that are missing, with apt-get or dnf.
install_with() {
    local manager=$1 missing as_root=()
    mapfile -t missing < <(missing_packages "${@:2}")
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        # If no_password is set, sudo is used only if it will not ask for one.
        if ! command -v sudo >/dev/null || { [[ -n ${no_password:-} ]] && ! sudo -n -l "$manager" &>/dev/null; }; then
            echo "Some packages are missing. As root, run: $manager install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    if [[ $manager == dnf ]]; then
        "${as_root[@]}" dnf install --quiet --assumeyes "${missing[@]}" >&2
        return
    fi
    "${as_root[@]}" apt-get update -qq >&2
    # libunwind-dev replaces LLVM's package of that name, which the user should hear of.
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
        "${missing[@]}" | sed -n '/^Removing /p' >&2
}

# install_packages NAME...: by Debian's names. Without apt it lists them and goes on.
install_packages() {
    if command -v apt-get >/dev/null; then
        install_with apt-get "$@"
    else
        echo "This is not Debian or Ubuntu. Make sure that your system's versions of these are installed: $*" >&2
    fi
}

conda_installer() {
    command -v micromamba || command -v mamba || command -v conda || command -v "${MAMBA_EXE:-${CONDA_EXE:-}}"
}

# install_part NAME PACKAGE...: makes a conda-forge environment under $parts, unless it is there.
install_part() {
    local folder=$parts/$1 installer
    shift
    [[ $(cat "$folder/.packages" 2>/dev/null) != "$*" ]] || return 0
    if ! installer=$(conda_installer); then
        echo "This needs $* from conda-forge. Install micromamba, mamba or conda first." >&2
        return 1
    fi
    echo "Installing $* from conda-forge" >&2
    rm -rf "$folder"
    # micromamba's own --quiet hides its errors too.
    quietly "$installer" create --yes --prefix "$folder" --override-channels --channel conda-forge "$@" || return
    echo "$*" >"$folder/.packages"
}

install_cuda_part() {
    install_part cuda cuda-cupti-dev=12.9 cuda-nvml-dev=12.9 cuda-cudart-dev=12.9 "cuda-crt-dev_$own_platform=12.9"
}

install_heavy_parts() {
    local version
    install_part mpich mpich=5.0
    install_part mpich4 mpich=4.3
    install_part openmpi5 openmpi=5.0 ucx
    install_part torch python=3.12 pytorch-cpu py-spy
    install_part nccl --no-deps nccl
    install_part pystack python=3.11 pystack joblib
    install_cuda_part
    install_part nvcc cuda-nvcc-tools=12.9 cuda-nvvm-tools=12.9 cuda-nvvm-impl=12.9 cuda-nvcc-dev_linux-64=12.9 cuda-cudart-dev=12.9
    for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
        install_part "py$version" "python=$version"
    done
    install_part py3.14t python-freethreading=3.14
}

# Lets the GPU agent be built on a machine without the CUDA toolkit, once the heavy parts are there.
use_cuda_part() {
    [[ ! -d $parts/cuda ]] || export CUDAToolkit_ROOT=${CUDAToolkit_ROOT:-$parts/cuda}
}

# quietly COMMAND...: shows its output only if it fails. An "if" around a function would turn off set -e inside it.
quietly() (
    set +e
    log=$(set -e; "$@" 2>&1)
    status=$?
    ((status == 0)) || grep -v '^\[ *[0-9]*%\]' <<<"$log" | tail -n 200 >&2
    exit "$status"
)

# build FOLDER [CMAKE_OPTION...]: set build_target to build less than everything.
build() {
    local folder=$1
    shift
    echo "Building in $folder" >&2
    quietly cmake -S . -B "$folder" "$@"
    quietly cmake --build "$folder" --target "${build_target:-all}" --parallel "$jobs"
}

# private_apt FOLDER SOURCE_TYPE SUITE ARGUMENT...: apt-get on that suite of the machine's own mirror. Its lists are
# kept in FOLDER, so it needs no root and changes nothing. With apt_architecture set, it sees only that one's packages.
private_apt() {
    local folder=$1 type=$2 suite=$3 own mirror
    shift 3
    local options=(-qq -o "Dir::Etc::SourceList=$folder/sources.list" -o "Dir::Etc::SourceParts=/dev/null"
        -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder" -o "APT::Sandbox::User=$(id -un)")
    [[ -z ${apt_architecture:-} ]] ||
        options+=(-o "APT::Architecture=$apt_architecture" -o "APT::Architectures=$apt_architecture" -o Dir::State::status=/dev/null)
    if [[ ! -e $folder/updated ]]; then
        own=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
        # shellcheck disable=SC2016
        mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $own" 'Component: main' | sed 1q)
        mkdir -p "$folder/lists/partial"
        echo "$type $mirror ${suite:-$own} main" >"$folder/sources.list"
        apt-get "${options[@]}" --error-on=any update >&2
        touch "$folder/updated"
    fi
    apt-get "${options[@]}" "$@" >&2
}
