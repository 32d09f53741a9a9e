# The headers, the libraries, the documents, and the files through which CMake and pkg-config find the libraries.
include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pertoken)

install(DIRECTORY include/pertoken TYPE INCLUDE)
if(SKBUILD AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # A wheel would hold a link as a second copy. For -lpertoken, a linker script does as well.
    install(TARGETS pertoken EXPORT pertoken-targets LIBRARY NAMELINK_SKIP)
    file(GENERATE OUTPUT wheel/libpertoken.so CONTENT "INPUT($<TARGET_SONAME_FILE_NAME:pertoken>)\n")
    install(FILES ${PROJECT_BINARY_DIR}/wheel/libpertoken.so TYPE LIB)
else()
    install(TARGETS pertoken EXPORT pertoken-targets)
endif()
install(TARGETS pertoken_static EXPORT pertoken-targets)
install(EXPORT pertoken-targets NAMESPACE pertoken:: DESTINATION ${config_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/pertoken-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/pertoken-config.cmake ${PROJECT_BINARY_DIR}/pertoken-config-version.cmake DESTINATION ${config_dir})

# Paths are relative to the .pc file, so that an installation can be moved.
file(RELATIVE_PATH PC_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/pertoken.pc.in ${PROJECT_BINARY_DIR}/pertoken.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pertoken.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Not CMAKE_INSTALL_DOCDIR, which may be a parent project's.
set(PERTOKEN_DOC_DIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/pertoken)
install(FILES LICENSE DESTINATION ${PERTOKEN_DOC_DIR})

if(PROJECT_IS_TOP_LEVEL AND PERTOKEN_BUILD_COMMAND)
    install(FILES README.md CHANGELOG.md DESTINATION ${PERTOKEN_DOC_DIR})
    install(DIRECTORY docs DESTINATION ${PERTOKEN_DOC_DIR})
    if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
        include(cmake/packages/packages.cmake)
    endif()
endif()
