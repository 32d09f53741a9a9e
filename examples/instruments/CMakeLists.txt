# Builds against an installed pertoken: cmake -S . -B build -DCMAKE_PREFIX_PATH=<prefix> && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(pertoken_examples LANGUAGES C CXX)

option(STATIC "Link pertoken statically" OFF)

find_package(pertoken REQUIRED)
find_package(Threads REQUIRED)

foreach(source metrics.cpp counts.cpp reads.cpp device.cpp engine.c)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE pertoken::$<IF:$<BOOL:${STATIC}>,pertoken_static,pertoken> Threads::Threads)
endforeach()
