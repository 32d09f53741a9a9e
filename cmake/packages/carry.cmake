# At install time: copies the shared libraries that the command needs into the installation, with their licences.
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/licences.cmake)

function(pertoken_carry)
    cmake_parse_arguments(arg "" "PROGRAM;MODULE;LIBRARIES_TO;LICENCES_TO" "COMPILED_IN" ${ARGN})
    cmake_path(ABSOLUTE_PATH arg_LIBRARIES_TO BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
    cmake_path(ABSOLUTE_PATH arg_LICENCES_TO BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
    # Every machine has the C and C++ libraries, and the C library works only with its own loader.
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${arg_PROGRAM} MODULES ${arg_MODULE} RESOLVED_DEPENDENCIES_VAR libraries
         PRE_EXCLUDE_REGEXES "^ld(-|64)" "^lib(c|m|dl|rt|pthread|resolv|util|gcc_s|stdc\\+\\+)\\.so")
    foreach(library ${libraries})
        pertoken_install_copy(${library} ${arg_LIBRARIES_TO})
        # A search path of its own would hide the command's.
        cmake_path(GET library FILENAME name)
        file(RPATH_REMOVE FILE $ENV{DESTDIR}${arg_LIBRARIES_TO}/${name})
    endforeach()
    pertoken_install_licences(${arg_LICENCES_TO} ${libraries} ${arg_COMPILED_IN})
endfunction()
