option(PERTOKEN_PROBE_VULKAN "Build the Vulkan layer" ON)
find_path(PERTOKEN_VULKAN_HEADERS vulkan/vk_layer.h HINTS $ENV{VULKAN_SDK}/include)
if(PERTOKEN_VULKAN_HEADERS)
    file(STRINGS ${PERTOKEN_VULKAN_HEADERS}/vulkan/vulkan_core.h has_vulkan_1_3 REGEX "define VK_VERSION_1_3")
endif()
if(NOT (PERTOKEN_PROBE_VULKAN AND has_vulkan_1_3 AND CMAKE_SYSTEM_NAME STREQUAL "Linux"))
    message(STATUS "pertoken: the vulkan probe is out (it needs Linux, PERTOKEN_PROBE_VULKAN and the headers of "
                   "Vulkan 1.3: libvulkan-dev on Debian)")
    return()
endif()

pertoken_add_probe(vulkan)
target_include_directories(pertoken_probe_vulkan SYSTEM PRIVATE ${PERTOKEN_VULKAN_HEADERS})
target_compile_definitions(pertoken_probe_vulkan PRIVATE VK_NO_PROTOTYPES)
# The manifest names the library relative to itself, so an installation can be moved.
configure_file(VkLayer_pertoken.json ${PROJECT_BINARY_DIR}/${PERTOKEN_PROBE_DIR}/vulkan/explicit_layer.d/VkLayer_pertoken.json
               COPYONLY)
install(FILES VkLayer_pertoken.json DESTINATION ${PERTOKEN_PROBE_DIR}/vulkan/explicit_layer.d)
