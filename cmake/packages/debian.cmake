# At install time: turns a plain installation into what Debian's policy asks of a package.
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/licences.cmake)

function(pertoken_debianize)
    cmake_parse_arguments(arg "" "VERSION;MAINTAINER;PROGRAM;DATA;MAN" "COMPILED_IN" ${ARGN})
    set(prefix $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
    set(doc ${prefix}/${arg_DATA}/doc/pertoken)

    # The libraries come from Depends.
    file(RPATH_REMOVE FILE ${prefix}/${arg_PROGRAM})

    file(REMOVE ${doc}/LICENSE)
    file(WRITE ${doc}/copyright "Copyright: the authors of pertoken\n\n"
         "pertoken is licensed under the Apache License, Version 2.0, which is in\n"
         "/usr/share/common-licenses/Apache-2.0.\n")
    pertoken_ask_dpkg(${arg_COMPILED_IN})
    foreach(header ${arg_COMPILED_IN})
        pertoken_find_owner(${header})
        if(NOT texts)
            message(WARNING "No system package has a licence for ${header}. Add it before you pass this package on.")
            continue()
        endif()
        file(READ ${texts} words)
        file(APPEND ${doc}/copyright "\n\nThe command holds code of ${version}, under these terms:\n\n${words}")
    endforeach()

    string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
    file(WRITE ${doc}/changelog "pertoken (${arg_VERSION}) unstable; urgency=medium\n\n"
         "  * Version ${arg_VERSION}, packaged by cpack.\n\n -- ${arg_MAINTAINER}  ${date}\n")
    file(CHMOD ${doc}/copyright ${doc}/changelog PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)

    file(GLOB pages ${prefix}/${arg_MAN}/man1/*.1)
    execute_process(COMMAND gzip -9n ${doc}/changelog ${pages} COMMAND_ERROR_IS_FATAL ANY)

    # Debian's zsh looks in site-functions only under /usr/local.
    set(zsh ${prefix}/${arg_DATA}/zsh)
    if(EXISTS ${zsh})
        file(RENAME ${zsh}/site-functions ${zsh}/vendor-completions)
    endif()
endfunction()
