# It declares what it uses of NVIDIA's interface, so it builds without the CUDA toolkit.
option(PERTOKEN_PROBE_CUDA "Build the CUDA probe" ON)
if(PERTOKEN_PROBE_CUDA AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    pertoken_add_probe(cuda)
else()
    message(STATUS "pertoken: the cuda probe is out (it needs 64-bit Linux and PERTOKEN_PROBE_CUDA)")
endif()
