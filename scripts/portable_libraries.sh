# shellcheck shell=bash disable=SC2154
# The compiler and the static libraries of scripts/portable, all for glibc 2.17. Sourced after packages.sh,
# and after `processor` is set, if it is not this machine's.
# conda-forge has archives of some. The others are built from the source packages of this Debian or Ubuntu.

processor=${processor:-$own_processor}
from_source=(jansson libunwind ncurses readline)
if [[ $processor == x86_64 ]]; then
    suffix=
    from_conda=(gcc_linux-64=16 sysroot_linux-64=2.17 elfutils=0.194 yaml zlib bzip2 liblzma-static zstd-static)
else
    # A cross-compiler's environment holds no library for its target. A native build takes the same way.
    suffix=-$processor
    from_conda=("gcc_linux-$processor>=15,<17" "sysroot_linux-$processor=2.17")
    from_source+=(zlib xz-utils elfutils libyaml libiberty)
fi
toolchain=$parts/portable$suffix
libraries=$parts/portable-libraries$suffix
triple=$processor-conda-linux-gnu
portable_cc=$toolchain/bin/$triple-gcc
emulator=()
[[ $processor == "$own_processor" ]] || emulator=("qemu-$processor" -L "$toolchain/$triple/sysroot")

configure() {
    ./configure --host="$triple" --prefix="$libraries" "$@"
}

# Each runs in its source folder, and installs under $libraries.
build_jansson() {
    cmake -B build -DCMAKE_INSTALL_PREFIX="$libraries" -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DJANSSON_WITHOUT_TESTS=ON \
        -DJANSSON_{BUILD_DOCS,EXAMPLES}=OFF
    make -j"$jobs" -C build install
}

build_libunwind() {
    CFLAGS+=" -Wno-incompatible-pointer-types" # an error since GCC 14
    configure --with-pic --disable-{shared,tests,documentation,coredump,setjmp,minidebuginfo,zlibdebuginfo}
    make -j"$jobs" install
}

# Only its terminfo library, which looks wherever distributions keep their terminal descriptions.
build_ncurses() {
    configure --with-termlib --without-{ada,cxx,debug,gpm,manpages,progs,tests} --disable-widec \
        --with-default-terminfo-dir=/usr/share/terminfo --with-terminfo-dirs=/etc/terminfo:/lib/terminfo:/usr/share/terminfo
    make -C include
    make -j"$jobs" -C ncurses ../lib/libtinfo.a
    install -D -t "$libraries/lib" lib/libtinfo.a
    install -D -t "$libraries/include" include/{termcap,ncurses_dll}.h
}

build_readline() {
    configure --disable-shared --disable-install-examples
    make -j"$jobs" install-static
}

build_zlib() {
    CHOST=$triple ./configure --prefix="$libraries" --static
    make -j"$jobs" libz.a
    make install
}

build_xz-utils() {
    configure --disable-{shared,nls}
    make -j"$jobs" -C src/liblzma install
}

# Only its two archives.
build_elfutils() {
    local archive
    CFLAGS+=" -w" # it makes errors of warnings
    configure --with-{zlib,lzma} --without-{bzlib,zstd} --disable-{nls,debuginfod,libdebuginfod,demangler}
    for archive in lib/libeu libelf/libelf libcpu/libcpu backends/libebl_backends libebl/libebl libdwelf/libdwelf \
        libdwfl/libdwfl libdw/libdw; do
        make -j"$jobs" -C "${archive%/*}" "${archive#*/}.a"
    done
    install -D -t "$libraries/lib" libelf/libelf.a libdw/libdw.a
    install -D -t "$libraries/include" libelf/{libelf,gelf}.h libdw/dwarf.h
    install -D -t "$libraries/include/elfutils" version.h libdw/libdw.h libdwfl/libdwfl.h libdwelf/libdwelf.h
}

build_libyaml() {
    cmake -B build -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DBUILD_TESTING=OFF
    make -j"$jobs" -C build
    install -D -t "$libraries/lib" build/libyaml.a
    install -D -t "$libraries/include" include/yaml.h
}

build_libiberty() {
    cd libiberty || return
    configure
    make -j"$jobs" libiberty.a
    install -D -t "$libraries/lib" libiberty.a
    install -D -t "$libraries/include/libiberty" ../include/*.h
}

build_from_source() (
    local name=$1
    mkdir -p "$libraries/sources/$name"
    cd "$libraries/sources/$name" || return
    private_apt "$libraries/sources/apt" deb-src "" source "$name"
    cd "$name"-*/ || return
    # These sources predate C23, which newer compilers assume.
    export CC=$portable_cc CFLAGS="-std=gnu17 -O2 -fPIE -ffile-prefix-map=$parts=."
    export CPPFLAGS=-I$libraries/include LDFLAGS=-L$libraries/lib PATH=$PATH:$toolchain/bin
    "build_$name"
)

install_portable_libraries() {
    local name recipe
    CONDA_OVERRIDE_GLIBC=2.17 install_part "portable$suffix" "${from_conda[@]}"
    for name in "${from_source[@]}"; do
        recipe=$(declare -f "build_$name" build_from_source configure && cat "$toolchain/.packages")
        [[ $(cat "$libraries/$name.recipe" 2>/dev/null) != "$recipe" ]] || continue
        echo "Building $name" >&2
        rm -rf "$libraries/sources/$name"
        quietly build_from_source "$name"
        echo "$recipe" >"$libraries/$name.recipe"
    done
    rm -rf "$libraries/sources"
}

# configure_portable FOLDER [CMAKE_OPTION...]: with that compiler and those libraries, and none of this machine's.
configure_portable() {
    local folder=$PWD/$1 cross=()
    shift
    ((${#emulator[@]} == 0)) || cross=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$processor"
        -DCMAKE_CROSSCOMPILING_EMULATOR="$(IFS=';' && echo "${emulator[*]}")")
    mkdir -p "$folder"
    # conda-forge's GCC has a specs file that puts its own prefix on every program's library path.
    "$portable_cc" -dumpspecs >"$folder/specs"
    quietly cmake -S . -B "$folder" -DCMAKE_C_COMPILER="$portable_cc" -DCMAKE_SKIP_RPATH=ON \
        -DCMAKE_C_FLAGS="-ffile-prefix-map=$PWD=." -DCMAKE_{EXE,MODULE}_LINKER_FLAGS="-specs=$folder/specs -Wl,-z,relro" \
        -DCMAKE_PREFIX_PATH="$libraries;$toolchain" -DCMAKE_IGNORE_PATH="$system_folders" \
        -DCMAKE_INSTALL_LIBDIR=lib -DHANGDIAG_WERROR="${CI:+ON}" "${cross[@]}" "$@"
}
