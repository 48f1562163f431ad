# shellcheck shell=bash disable=SC2154,SC2034
# Debian's arm64 packages in a root of their own, the cross-build against them, and scripts/test --aarch64.
# Sourced after packages.sh.

arm_root=$parts/aarch64-root
arm_build=build-aarch64

# Unpacked, not installed: this does what their installation scripts would, as far as the tests need it.
unpack_arm_root() {
    local apt=$arm_root/apt link apt_architecture=arm64
    mkdir -p "$arm_root"/usr/{bin,sbin,lib} "$apt/archives/partial"
    ln -s usr/{bin,sbin,lib} "$arm_root"
    private_apt "$apt" deb "" install --download-only --yes --no-install-recommends "${aarch64_packages[@]}"
    # Only its headers are needed, and it depends on a Fortran compiler.
    (cd "$apt/archives" && private_apt "$apt" deb "" download libopenmpi-dev)
    # shellcheck disable=SC2016
    printf '%s\0' "$apt"/archives/*.deb | xargs -0 -n 1 -P "$jobs" sh -c \
        'dpkg-deb --fsys-tarfile "$1" | tar -x -C "$0" --keep-directory-symlink --exclude=./usr/share/doc' "$arm_root"
    rm -rf "$apt"
    find "$arm_root/usr/lib" -lname '/*' | while read -r link; do
        ln -sfnr "$arm_root$(readlink "$link")" "$link"
    done
    ln -s mpirun.openmpi "$arm_root/usr/bin/mpirun"
    ln -s /run/tools/mpicc "$arm_root/usr/bin/mpicc" # see scripts/guest
    ln -s mawk "$arm_root/usr/bin/awk"
    printf '%s\n' root:x:0:0::/tmp:/bin/sh user:x:1000:1000::/tmp:/bin/sh >"$arm_root/etc/passwd"
    echo 127.0.0.1 localhost guest >"$arm_root/etc/hosts"
    # Bytecode is the same on every processor, and the guest cannot save any.
    /usr/bin/python3 -m compileall -qq -j "$jobs" "$arm_root"/usr/lib/python3* || true
}

install_arm_root() {
    install_packages "${cross_packages[@]}"
    [[ $(cat "$arm_root/.packages" 2>/dev/null) != "${aarch64_packages[*]}" ]] || return 0
    echo "Unpacking Debian's arm64 packages" >&2
    rm -rf "$arm_root"
    quietly unpack_arm_root
    echo "${aarch64_packages[*]}" >"$arm_root/.packages"
}

# build_aarch64 TARGET...
build_aarch64() {
    install_arm_root
    echo "Building in $arm_build" >&2
    quietly cmake -S . -B "$arm_build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_SYSROOT="$arm_root" \
        -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY}=ONLY \
        -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;$arm_root" \
        -DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 -DHANGDIAG_TESTS=ON -DHANGDIAG_WERROR="${CI:+ON}"
    quietly cmake --build "$arm_build" --parallel "$jobs" --target "$@"
}

# cross_compile (gcc | g++ | mpicc) ARGUMENT...: with signed return addresses, as Ubuntu and RHEL build them.
cross_compile() {
    local compiler=$1 mpi=()
    if [[ $compiler == mpicc ]]; then
        compiler=gcc
        mpi=(-I"$arm_root/usr/lib/aarch64-linux-gnu/openmpi/include" -l:libmpi.so.40)
    fi
    "aarch64-linux-gnu-$compiler" --sysroot="$arm_root" -mbranch-protection=standard "${@:2}" "${mpi[@]}"
}

# Emulation is slow, so these are a sample of each file: what the processor makes a difference to.
arm_waits=(mutex_cycle inheriting_cycle writer_joins_reader lost_wakeup spin_lock_leaked pipe_full unix_both_poll
    serve_events malloc_in_handler stdout_held fault_in_plain_handler static_cycle terminate_twice)
arm_waits=("${arm_waits[@]/%/]}")
arm_tests=(
    'test_mpi.py::test_the_mistake_is_named[ompi4-wrong_tag-deadlock-words1]'
    "${arm_waits[@]/#/test_waits.py::test_diagnosis[}"
    test_waits.py::test_calls_are_known_after_a_stop_has_restarted_them
    test_stacks.py::{TestShapes,test_addresses_agree_with_eu_stack}
    test_stacks.py::test_a_frame_whose_size_depends_on_the_vector_length
    test_harm.py::test_a_real_signal_keeps_its_eintr
    test_harm.py::test_always_hides_eintr_and_still_spares_what_it_cannot_repair
    test_harm.py::test_calls_that_restart_are_paused_for_exact_stacks
    test_cores.py::test_core_says_what_the_live_process_says
    test_profile.py::test_names_the_contended_lock_and_filters_threads
    test_snapshots.py::test_a_released_snapshot_opens_whole
    'test_python.py::test_gil_against_a_native_mutex_is_proved[system]'
)

test_aarch64() {
    build_aarch64 hangdiag mpi_hangdiag_agent test_code_flow
    ctest --test-dir "$arm_build" --tests-regex test_code_flow --output-on-failure
    (($#)) || set -- "${arm_tests[@]/#/tests/e2e/}" -k 'not O0'
    # This saves the tests' bytecode, which the guest would take long to make.
    quietly pytest-3 --collect-only "$@"
    scripts/guest --aarch64 root env HANGDIAG_TEST_ALL=1 pytest-3 "$@"
}
