add_library(pertoken_runtime_headers INTERFACE)
pertoken_expose_folder(pertoken_runtime_headers INTERFACE)
target_compile_definitions(pertoken_runtime_headers INTERFACE PERTOKEN_VERSION="${PROJECT_VERSION}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pertoken SHARED ${sources} $<TARGET_OBJECTS:pertoken_core_objects>)
add_library(pertoken_static STATIC ${sources} $<TARGET_OBJECTS:pertoken_core_objects>)

foreach(target pertoken pertoken_static)
    add_library(pertoken::${target} ALIAS ${target})
    pertoken_compile_as_guest(${target})
    target_compile_definitions(${target} PRIVATE PERTOKEN_VERSION="${PROJECT_VERSION}")
    target_include_directories(${target}
        PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
        PRIVATE $<TARGET_PROPERTY:pertoken_core_objects,INTERFACE_INCLUDE_DIRECTORIES>
                $<TARGET_PROPERTY:pertoken_runtime_headers,INTERFACE_INCLUDE_DIRECTORIES>)
    # A hot path of a few instructions runs measurably slower where it straddles a cache line.
    target_compile_options(${target} PRIVATE -falign-functions=64)
    target_compile_features(${target} INTERFACE cxx_std_20)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME pertoken)
endforeach()

pertoken_link_as_guest(pertoken)
# The ABI's version is separate from the release's. It stays 1 for as long as programs built earlier keep working.
set_target_properties(pertoken PROPERTIES SOVERSION 1)

# A static copy exports nothing. Otherwise the shared copy that a probe loads could bind some of its symbols to it.
target_compile_definitions(pertoken_static PRIVATE PERTOKEN_DETAIL_VISIBILITY="hidden")
target_link_libraries(pertoken_static PUBLIC Threads::Threads)
