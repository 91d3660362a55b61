# `cmake --install`, and the .deb and the tarball that scripts/package has CPack make.
include(GNUInstallDirs)

set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${manual}/qualify.1 ${manual}/qualify
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}
  COMMAND qualify manual --format man >${manual}/qualify.1
  COMMAND qualify manual --format bash >${manual}/qualify
  DEPENDS qualify)
add_custom_target(manual ALL DEPENDS ${manual}/qualify.1 ${manual}/qualify)

install(TARGETS qualify)
install(FILES kernels/include/qualify/top_p_abi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/qualify)
install(FILES ${manual}/qualify.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manual}/qualify DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES bench/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/bench)
install(DIRECTORY ${PROJECT_BINARY_DIR}/licenses DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
# For a machine with a GPU and no checkout.
install(PROGRAMS scripts/gpu-check DESTINATION ${CMAKE_INSTALL_DATADIR}/qualify/scripts)
# The demo's campaign needs the scripts of a checkout.
install(DIRECTORY adapters campaigns examples kernels schemas
  DESTINATION ${CMAKE_INSTALL_DATADIR}/qualify
  USE_SOURCE_PERMISSIONS
  REGEX "/(__pycache__|demo\\.toml|models|runs)$" EXCLUDE)
# The manual's links lead to these folders as if they lay beside it.
file(MAKE_DIRECTORY ${manual}/links)
foreach(folder campaigns examples schemas)
  file(CREATE_LINK ../../qualify/${folder} ${manual}/links/${folder} SYMBOLIC)
endforeach()
install(DIRECTORY ${manual}/links/ DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The qualify project")
set(CPACK_PACKAGE_DESCRIPTION
  "Runs a declared campaign against a candidate and the server in production,
brings that server back, and decides from signed evidence.")
set(CPACK_PACKAGE_FILE_NAME qualify-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
if(QUALIFY_STATIC_LIBRARIES)
  # dpkg would ask for this system's glibc, which has taken over the symbols of libpthread.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
