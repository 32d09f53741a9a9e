# Included in llama.cpp's build. Most of its compile time goes to option parsing, chat templates, HTTP and images,
# which no token waits for. ggml and libllama keep the Release flags, so the engine runs at its full speed.
function(pertoken_optimize_less level)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE ${level})
    endif()
  endforeach()
endfunction()

if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  cmake_language(DEFER CALL pertoken_optimize_less -O0 mtmd)
  cmake_language(DEFER CALL pertoken_optimize_less -O1 llama-common server-context llama-server-impl cpp-httplib)
endif()
