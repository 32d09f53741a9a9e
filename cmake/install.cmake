# The headers, the libraries, and the files through which CMake and pkg-config find them.
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pertoken)

install(DIRECTORY include/pertoken TYPE INCLUDE)
install(TARGETS pertoken pertoken_static EXPORT pertoken-targets)
install(EXPORT pertoken-targets NAMESPACE pertoken:: DESTINATION ${config_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/pertoken-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/pertoken-config.cmake ${PROJECT_BINARY_DIR}/pertoken-config-version.cmake DESTINATION ${config_dir})

# Paths are relative to the .pc file, so that an installation can be moved.
file(RELATIVE_PATH PC_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/pertoken.pc.in ${PROJECT_BINARY_DIR}/pertoken.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pertoken.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE TYPE DOC)
