# shellcheck shell=bash disable=SC2154
# scripts/test --portable, --portable-aarch64 and --old-kernel. Sourced after packages.sh.

test_portable() {
    scripts/portable build-portable/tree
    source scripts/portable_libraries.sh
    install_part glibc2.28 gcc_impl_linux-64=8 sysroot_linux-64=2.28
    local plugins
    plugins=$("$portable_cc" -print-file-name=plugin)
    # The portable build has used the headers of glibc 2.17 and Linux 3.10. These, and this GCC, are RHEL 8's.
    portable_cc=$parts/glibc2.28/bin/x86_64-conda-linux-gnu-gcc \
        configure_portable build-glibc2.28 -DCMAKE_BUILD_TYPE=None -DHANGDIAG_GPU_AGENT=OFF -DHANGDIAG_WERROR=OFF \
        -DIBERTY_INCLUDE="$plugins/include" -DIBERTY_LIBRARY="$plugins/../libiberty.a"
    build_target=hangdiag build build-glibc2.28
    HANGDIAG=build-portable/hangdiag HANGDIAG_PORTABLE=$PWD/build-portable/tree \
        pytest-3 -n 4 tests/e2e/test_portable.py -k 'not aarch64' "$@"
}

test_portable_aarch64() {
    local folder=$PWD/build-portable-aarch64
    scripts/portable --aarch64 "$folder/tree"
    source scripts/aarch64.sh
    install_arm_root
    HANGDIAG=$folder/hangdiag HANGDIAG_PORTABLE=$folder/tree \
        pytest-3 tests/e2e/test_portable.py -k 'only_glibc or tarball or aarch64' "$@"
}

test_old_kernel() {
    (($#)) || set -- tests/e2e/test_{yama,capture,cores,doctor,faults,harm,profile*,run,stacks,symbols,waits,watch}.py \
        tests/e2e/test_watchdog.py::test_{activity_is_not_progress,a_live_job_is_left_alone} \
        tests/e2e/test_watchdog.py::test_a_deadlock_is_reported_long_before_the_stall_time \
        tests/e2e/test_watchdog.py::test_without_perf_spinning_is_told_from_working
    build build
    # This also compiles the test programs, which would take long under emulation.
    pytest-3 -n 4 "$@"
    scripts/guest user pytest-3 "$@"
}
