# The extension module. A wheel builds it with everything else. On its own, it uses the build in PERTOKEN_BUILT_IN.
cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    project(pertoken_python LANGUAGES CXX)
    cmake_path(SET headers NORMALIZE ${PROJECT_SOURCE_DIR}/../../include)
    add_library(pertoken SHARED IMPORTED)
    set_target_properties(pertoken PROPERTIES IMPORTED_LOCATION ${PERTOKEN_BUILT_IN}/lib/libpertoken.so.1 SYSTEM OFF
                          INTERFACE_INCLUDE_DIRECTORIES ${headers})
    set(CMAKE_INSTALL_LIBDIR lib)
    set(PERTOKEN_WERROR ON)
    include(../../cmake/targets.cmake)
endif()

# The project's warnings are not for nanobind's own sources.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
add_compile_definitions($<$<CONFIG:Release>:NDEBUG>)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(pertoken_python NB_STATIC NB_DOMAIN pertoken NB_SUPPRESS_WARNINGS ${sources})
target_compile_features(pertoken_python PRIVATE cxx_std_20)
target_compile_options(pertoken_python PRIVATE ${warnings})
# The shared library, so that a process has one runtime for this module and for the probes.
target_link_libraries(pertoken_python PRIVATE pertoken)
set_target_properties(pertoken_python PROPERTIES
    OUTPUT_NAME _native
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pertoken
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${CMAKE_INSTALL_LIBDIR}")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # The first libstdc++ that a process loads serves all, and the system's may be too old for a torch imported later.
    target_link_options(pertoken_python PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()

# The package's folder is the prefix of an installation: the command and the probes are in its bin and lib.
install(TARGETS pertoken_python LIBRARY DESTINATION .)
install(DIRECTORY pertoken/ DESTINATION . PATTERN __pycache__ EXCLUDE)
