# It declares what it uses of NVIDIA's interface, so it builds without the CUDA toolkit.
option(PERTOKEN_PROBE_NVTX "Build the NVTX probe" ON)
if(PERTOKEN_PROBE_NVTX AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    pertoken_add_probe(nvtx)
else()
    message(STATUS "pertoken: the nvtx probe is out (it needs 64-bit Linux and PERTOKEN_PROBE_NVTX)")
endif()
