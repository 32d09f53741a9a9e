# The .deb, the tarball and the wheel. Each is the plain installation and one more component: `debian` or `carried`.

set(carried_dir ${PERTOKEN_PROBE_DIR}/carried)

# The older DT_RPATH, unlike DT_RUNPATH, also serves the libraries' own dependencies and the network module. So the
# carried files need no patching, and nothing reaches the environment of the program under `pertoken run`.
file(RELATIVE_PATH bin_to_carried ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/pertoken/carried)
set_property(TARGET pertoken_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_carried}")
foreach(target pertoken_command pertoken_network)
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
    # Otherwise CMake pads the build's path with empty entries, each of which means the current folder.
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endforeach()

if(NOT SKBUILD)
    set(only_if_named EXCLUDE_FROM_ALL)
endif()
install(CODE "
    include([[${CMAKE_CURRENT_LIST_DIR}/carry.cmake]])
    pertoken_carry(PROGRAM [[$<TARGET_FILE:pertoken_command>]] MODULE [[$<TARGET_FILE:pertoken_network>]]
                   COMPILED_IN [[${PERTOKEN_COMPILED_IN}]] LIBRARIES_TO [[${carried_dir}]]
                   LICENCES_TO [[${PERTOKEN_DOC_DIR}/third-party]])"
    COMPONENT carried ${only_if_named})
if(SKBUILD)
    return()
endif()

# Debian's tools take the packager from these two variables. The default address is one that cannot exist.
if(NOT CPACK_PACKAGE_CONTACT AND DEFINED ENV{DEBFULLNAME} AND DEFINED ENV{DEBEMAIL})
    set(CPACK_PACKAGE_CONTACT "$ENV{DEBFULLNAME} <$ENV{DEBEMAIL}>")
elseif(NOT CPACK_PACKAGE_CONTACT)
    set(CPACK_PACKAGE_CONTACT "The pertoken project <pertoken@unset.invalid>")
endif()

install(CODE "
    include([[${CMAKE_CURRENT_LIST_DIR}/debian.cmake]])
    pertoken_debianize(VERSION ${PROJECT_VERSION} MAINTAINER [[${CPACK_PACKAGE_CONTACT}]]
                       COMPILED_IN [[${PERTOKEN_COMPILED_IN}]] PROGRAM [[${CMAKE_INSTALL_BINDIR}/pertoken]]
                       DATA [[${CMAKE_INSTALL_DATAROOTDIR}]] MAN [[${CMAKE_INSTALL_MANDIR}]])"
    COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ)
find_program(PERTOKEN_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(PERTOKEN_DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/choose_component.cmake)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME pertoken-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler and telemetry library for ML inference runtimes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "pertoken says where each token's time went: ops on the device, gaps between
them, encoding, syncs, weight reads and sampling. It attaches to llama.cpp,
Vulkan, OpenCL and CUDA programs with no rebuild.

This package has the command, its probes, and the C and C++ library.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
get_target_property(abi pertoken SOVERSION)
set(control ${PROJECT_BINARY_DIR}/debian)
file(CONFIGURE OUTPUT ${control}/shlibs CONTENT "libpertoken ${abi} pertoken (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT ${control}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
include(CPack)
