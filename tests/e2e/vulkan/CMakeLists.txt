# The programs that test_vulkan.py runs.
find_package(Vulkan QUIET)
find_program(PERTOKEN_GLSLANG glslangValidator)
if(NOT (TARGET pertoken_probe_vulkan AND Vulkan_FOUND AND PERTOKEN_GLSLANG))
    return()
endif()

add_custom_command(OUTPUT work.spv DEPENDS work.comp
                   COMMAND ${PERTOKEN_GLSLANG} --quiet -V -o work.spv ${CMAKE_CURRENT_SOURCE_DIR}/work.comp)
add_executable(vulkan_workload workload.cpp work.spv)
target_link_libraries(vulkan_workload PRIVATE pertoken Vulkan::Vulkan)
add_library(vulkan_faults MODULE faults.cpp)
target_link_libraries(vulkan_faults PRIVATE Vulkan::Headers)
foreach(target vulkan_workload vulkan_faults)
    target_compile_options(${target} PRIVATE -O0)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                                               LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
configure_file(VkLayer_faults.json VkLayer_faults.json COPYONLY)
