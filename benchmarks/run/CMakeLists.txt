add_library(alternate_tokens MODULE alternate_tokens.cpp)
target_link_libraries(alternate_tokens PRIVATE pertoken ${CMAKE_DL_LIBS})
