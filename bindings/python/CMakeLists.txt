# The Python package, and the probe that loads it into programs that never import it. One build serves CPython 3.10 and
# later.
option(PERTOKEN_PROBE_PYTHON "Build the probe for Python's engines" ON)
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT (PERTOKEN_PROBE_PYTHON OR SKBUILD) OR NOT Python_Development.Module_FOUND OR PERTOKEN_SANITIZE)
    message(STATUS "pertoken: the python probe is out (it needs PERTOKEN_PROBE_PYTHON and Python.h: python3-dev on Debian)")
    return()
endif()

set(probe_dir ${PERTOKEN_PROBE_DIR}/python)
if(SKBUILD)
    # The package's folder is the prefix of an installation: the command and the probes are in its bin and lib.
    set(package_dir .)
    set(to_libraries ${CMAKE_INSTALL_LIBDIR})
else()
    set(package_dir ${probe_dir}/pertoken)
    set(to_libraries ../../..)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(pertoken_python MODULE ${sources})
target_compile_definitions(pertoken_python PRIVATE Py_LIMITED_API=0x030A0000 PTK_IS_PROBE)
# The shared library, so that a process has one runtime for this module and for the probes.
target_link_libraries(pertoken_python PRIVATE pertoken pertoken_runtime_headers pertoken_core Python::Module)
set_target_properties(pertoken_python PROPERTIES
    OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
    UNITY_BUILD ${PERTOKEN_UNITY}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${probe_dir}/pertoken
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${to_libraries}")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # The first libstdc++ that a process loads serves all, and the system's may be too old for a torch imported later.
    target_link_options(pertoken_python PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL
                        LINKER:--gc-sections)
endif()

# The build tree has links to the Python files, so that it works as an installation does.
file(GLOB_RECURSE files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS pertoken/*.py pertoken/*.pyi probe/*.py
     probe/METADATA probe/*.txt)
foreach(file ${files})
    string(REGEX REPLACE "^probe/" "" link ${file})
    cmake_path(GET link PARENT_PATH folder)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${probe_dir}/${folder})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${PROJECT_BINARY_DIR}/${probe_dir}/${link} SYMBOLIC)
endforeach()

install(TARGETS pertoken_python LIBRARY DESTINATION ${package_dir})
install(DIRECTORY pertoken/ DESTINATION ${package_dir} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY probe/ DESTINATION ${probe_dir} PATTERN __pycache__ EXCLUDE)
message(STATUS "pertoken: the python probe is in")
