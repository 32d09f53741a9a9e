# What the command links. The library and the probes need none of it.

# Finds a CMake package, or stops with the name of the Debian package that has it.
macro(pertoken_require package debian)
    find_package(${package} QUIET)
    if(NOT ${package}_FOUND)
        message(FATAL_ERROR "The pertoken command needs ${package}. On Debian or Ubuntu, install ${debian}, or run "
                            "./dev setup. To build the library alone, pass -DPERTOKEN_BUILD_COMMAND=OFF.")
    endif()
endmacro()

pertoken_require(CLI11 libcli11-dev)
pertoken_require(fmt libfmt-dev)
pertoken_require(nlohmann_json nlohmann-json3-dev)
pertoken_require(simdjson libsimdjson-dev)
pertoken_require(ZLIB zlib1g-dev)
pertoken_require(zstd libzstd-dev)

if(TARGET zstd::libzstd_shared)
    set(PERTOKEN_ZSTD zstd::libzstd_shared)
else()
    set(PERTOKEN_ZSTD zstd::libzstd_static)
endif()

# protozero is headers alone, and installs no CMake package.
find_path(PERTOKEN_PROTOZERO_DIR protozero/pbf_writer.hpp)
if(NOT PERTOKEN_PROTOZERO_DIR)
    message(FATAL_ERROR "The pertoken command needs protozero. On Debian or Ubuntu, install libprotozero-dev, or run "
                        "./dev setup.")
endif()
