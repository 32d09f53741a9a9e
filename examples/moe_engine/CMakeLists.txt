# Builds against an installed pertoken: cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix> && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(moe_engine LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
    set(needed REQUIRED)
    set(CMAKE_BUILD_TYPE Release)
    find_package(pertoken REQUIRED)
endif()
find_package(Threads REQUIRED)
find_package(Vulkan ${needed})
find_program(GLSLANG glslangValidator ${needed})
if(NOT Vulkan_FOUND OR NOT GLSLANG)
    message(STATUS "pertoken: the reference engine is out, as it needs Vulkan and glslangValidator")
    return()
endif()

add_executable(moe_engine engine.cpp experts.cpp gpu.cpp graph.cpp main.cpp model.cpp program.cpp sampler.cpp)
target_include_directories(moe_engine SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(moe_engine PRIVATE pertoken::pertoken Vulkan::Vulkan Threads::Threads)

foreach(kernel attend glu matvec norm rope scores)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${kernel}.comp)
    add_custom_command(OUTPUT ${kernel}.spv.h
        COMMAND ${GLSLANG} --quiet -V --vn ${kernel}_spv -o ${kernel}.spv.h ${source}
        DEPENDS ${source} kernels/common.glsl)
    list(APPEND compiled_kernels ${kernel}.spv.h)
endforeach()
add_custom_target(moe_engine_kernels DEPENDS ${compiled_kernels})
add_dependencies(moe_engine moe_engine_kernels)

if(PERTOKEN_BUILD_TESTS)
    add_executable(moe_engine_static $<TARGET_OBJECTS:moe_engine>)
    set_target_properties(moe_engine_static PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(moe_engine_static PRIVATE pertoken::pertoken_static Vulkan::Vulkan Threads::Threads)
endif()
