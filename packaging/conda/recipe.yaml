# Build with: rattler-build build --recipe packaging/conda --channel conda-forge --output-dir build-conda
package:
  name: hangdiag
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  script:
    - cmake -S . -B build $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX"
      -DCUDAToolkit_ROOT="$PREFIX" -DHANGDIAG_STATIC=OFF -DHANGDIAG_CUPTI_FALLBACK=libcupti.so
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build

requirements:
  # conda-forge has libiberty only as a part of GCC.
  build: ["gcc_${{ target_platform }} 16.*", "sysroot_${{ target_platform }} 2.17.*", cmake, make, gawk]
  host: [elfutils, libunwind, liblzma-devel, jansson, yaml, readline,
         cuda-cupti-dev 12.9.*, cuda-cudart-dev 12.9.*, "cuda-crt-dev_${{ target_platform }} 12.9.*"]
  # The agent is compiled against CUPTI's headers, and loads the library of the program that it is in.
  ignore_run_exports:
    from_package: [cuda-cupti-dev, cuda-cudart-dev]
    by_name: [cuda-version]

tests:
  - script:
      - hangdiag rules test
      - test -f "$PREFIX/lib/hangdiag/libhangdiag-agent.so"

about:
  summary: Explains why a process hangs
