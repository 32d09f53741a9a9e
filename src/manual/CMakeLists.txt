# The man page and the shells' completions, written at build time from the command's own verbs.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "pertoken: the man page and the completions are out (they need CMAKE_CROSSCOMPILING_EMULATOR)")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
# The command's objects, with another main.
add_executable(pertoken_write_manual ${sources} "$<FILTER:$<TARGET_OBJECTS:pertoken_command>,EXCLUDE,/main[.]cpp[.]o$>")
set_source_files_properties(../cli/main.cpp TARGET_DIRECTORY pertoken_command PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(pertoken_write_manual pertoken_command)
foreach(property INCLUDE_DIRECTORIES LINK_LIBRARIES)
    get_target_property(value pertoken_command ${property})
    set_property(TARGET pertoken_write_manual APPEND PROPERTY ${property} ${value})
endforeach()
pertoken_expose_folder(pertoken_write_manual PRIVATE)
target_compile_options(pertoken_write_manual PRIVATE -O0)
set_target_properties(pertoken_write_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# From a wheel, they go to the environment's own share/, which man finds through PATH.
if(SKBUILD)
    set(data ${SKBUILD_DATA_DIR}/share)
    set(man ${data}/man)
else()
    set(data ${CMAKE_INSTALL_DATAROOTDIR})
    set(man ${CMAKE_INSTALL_MANDIR})
endif()

add_custom_target(pertoken_manual ALL DEPENDS man.txt bash.txt zsh.txt fish.txt)
function(pertoken_add_manual form folder name)
    set(template ${CMAKE_CURRENT_SOURCE_DIR}/templates/${form}.in)
    add_custom_command(OUTPUT ${form}.txt
        COMMAND pertoken_write_manual ${form} ${PROJECT_VERSION} ${template} ${form}.txt
        DEPENDS pertoken_write_manual ${template}
        VERBATIM)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${form}.txt DESTINATION ${folder} RENAME ${name})
endfunction()

pertoken_add_manual(man ${man}/man1 pertoken.1)
pertoken_add_manual(bash ${data}/bash-completion/completions pertoken)
pertoken_add_manual(zsh ${data}/zsh/site-functions _pertoken)
pertoken_add_manual(fish ${data}/fish/vendor_completions.d pertoken.fish)
