# What `cmake --install` puts in place, and the Debian package or RPM that `cpack` makes of it. The agent and the
# integrations are installed by their own parts.

set(manual ${CMAKE_BINARY_DIR}/hangdiag.1)
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
add_custom_command(
  OUTPUT ${manual}
  COMMAND awk -v "program=${emulator} ./hangdiag" -v page=${manual} -f ${PROJECT_SOURCE_DIR}/packaging/manual.awk
          ${PROJECT_SOURCE_DIR}/packaging/hangdiag.1.in
  WORKING_DIRECTORY ${CMAKE_BINARY_DIR}
  DEPENDS hangdiag packaging/manual.awk packaging/hangdiag.1.in
  VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual})

install(TARGETS hangdiag)
install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/hangdiag.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hangdiag)
install(FILES packaging/hangdiag.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _hangdiag)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
# These are compiled in, so they go where no rules are loaded from.
install(DIRECTORY rules DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
# After `sudo cmake --install` this belongs to root, and cpack or another installation would fail to rewrite it.
install(CODE "file(REMOVE [[${CMAKE_BINARY_DIR}/install_manifest.txt]])")

find_package(Git QUIET)
execute_process(COMMAND ${GIT_EXECUTABLE} log -1 "--format=%an <%ae>" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE last_author OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set(CPACK_PACKAGE_CONTACT "${last_author}" CACHE STRING "The package's maintainer, as Name <address>")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debian.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gdb, libdebuginfod1, slurm-client")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "hangdiag reads live processes, core files and pasted stack dumps, and says
whether a program is hung, why, and what to do. It knows the locks of C, C++
and Python programs, MPI and PyTorch jobs, GPUs and Slurm.")

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_GROUP Development/Debuggers)
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_DEBIAN_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_PACKAGE_RELOCATABLE ON)
# RHEL 7's rpm cannot unpack zstd, which newer ones choose.
set(CPACK_RPM_COMPRESSION_TYPE gzip)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none")
# Folders that belong to other packages.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION man man/man1 bash-completion bash-completion/completions zsh
                                                  zsh/site-functions)
list(TRANSFORM CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION PREPEND /usr/share/)
include(CPack)
