# Under FetchContent or add_subdirectory, pertoken leaves its parent's settings, default build and installation alone.

# The command and the probes find the library through an installation's layout.
if(PERTOKEN_BUILD_COMMAND OR PERTOKEN_BUILD_PROBES)
    set(PERTOKEN_INSTALL ON)
endif()

if(PERTOKEN_INSTALL OR PROJECT_IS_TOP_LEVEL)
    include(GNUInstallDirs)
else()
    # GNUInstallDirs would put these in the cache, where they move the parent's own files.
    set(CMAKE_INSTALL_BINDIR bin)
    set(CMAKE_INSTALL_INCLUDEDIR include)
    set(CMAKE_INSTALL_LIBDIR lib)
    # Only what the parent links is compiled.
    set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# project() gives its version to a parent that has none.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT ${CMAKE_PROJECT_NAME}_VERSION AND CMAKE_PROJECT_VERSION STREQUAL PROJECT_VERSION)
    foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
        unset(CMAKE_PROJECT_VERSION${part} CACHE)
    endforeach()
endif()
