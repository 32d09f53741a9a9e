# How the project's targets are made: compiler settings, the layering rule and the guest's restrictions.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

# The build tree has the shape of an installation, so the command finds its probes the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(PERTOKEN_PROBE_DIR ${CMAKE_INSTALL_LIBDIR}/pertoken)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${PERTOKEN_WERROR}>:-Werror>)
# At -O3, GCC 12 sees overlapping copies in "text" + std::string, where there are none.
add_compile_options($<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,13>>:-Wno-restrict>)
# The private calls for probes have C names, so that the library exports only pertoken_*, but C++ types. And definitions
# do not repeat their declarations' nothrow.
add_compile_options("$<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-return-type-c-linkage;-Wno-missing-exception-spec>")
if(PERTOKEN_SANITIZE)
    add_compile_options(-fsanitize=${PERTOKEN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                        $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    add_link_options(-fsanitize=${PERTOKEN_SANITIZE})
endif()

# Lets `target` and whatever links it include this folder's headers as "<folder>/name.hpp". Each folder gets an
# include root of its own, so including a layer that a target does not link fails to compile.
function(pertoken_expose_folder target scope)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
    set(root ${PROJECT_BINARY_DIR}/layers/${folder})
    file(MAKE_DIRECTORY ${root})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
    target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${root}>)
endfunction()

# A static library of every source file under this folder, linked to the given targets.
function(pertoken_add_layer target)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
    add_library(${target} STATIC ${sources})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${PERTOKEN_UNITY})
    pertoken_expose_folder(${target} PUBLIC)
    target_link_libraries(${target} PUBLIC ${ARGN})
    # Clang blames whoever calls std::stable_sort for a deprecated call inside libstdc++ 12.
    target_compile_options(${target} PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# Code that runs in the user's process needs only the C library, but lets the host's exceptions pass through.
function(pertoken_compile_as_guest target)
    target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics
                           -fasynchronous-unwind-tables -U_GLIBCXX_ASSERTIONS)
    if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
        target_compile_options(${target} PRIVATE -fno-plt)
    endif()
endfunction()

# Linking with the C driver and no undefined symbols proves that nothing comes from the C++ library.
function(pertoken_link_as_guest target)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
        target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--as-needed LINKER:-Bsymbolic-functions)
        # A parent project's flags, such as a sanitizer's or --coverage, may need libraries of their own.
        if(PROJECT_IS_TOP_LEVEL AND NOT PERTOKEN_SANITIZE)
            target_link_options(${target} PRIVATE LINKER:-z,defs -nodefaultlibs)
            target_link_libraries(${target} PRIVATE c gcc)
            set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
        endif()
    endif()
endfunction()

# libpertoken-<name>.so or .dylib, from every source file in this folder.
function(pertoken_add_probe name)
    set(target pertoken_probe_${name})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
    if(APPLE)
        # dyld inserts only a dylib. The engine's functions are weak imports, which it looks up in whatever is loaded.
        add_library(${target} SHARED ${sources})
        target_link_options(${target} PRIVATE LINKER:-undefined,dynamic_lookup)
    else()
        add_library(${target} MODULE ${sources})
    endif()
    pertoken_expose_folder(${target} PRIVATE)
    pertoken_compile_as_guest(${target})
    target_compile_definitions(${target} PRIVATE PTK_IS_PROBE)
    target_link_libraries(${target} PRIVATE pertoken pertoken_runtime_headers pertoken_core)
    pertoken_link_as_guest(${target})
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME pertoken-${name}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${PERTOKEN_PROBE_DIR}
        BUILD_WITH_INSTALL_RPATH ON
        INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/..")
    install(TARGETS ${target} LIBRARY DESTINATION ${PERTOKEN_PROBE_DIR})
    message(STATUS "pertoken: the ${name} probe is in")
endfunction()
