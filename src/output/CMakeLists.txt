pertoken_add_layer(pertoken_output pertoken_analysis)
target_link_libraries(pertoken_output PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(pertoken_output SYSTEM PRIVATE ${PERTOKEN_PROTOZERO_DIR})

file(GLOB page_files CONFIGURE_DEPENDS html/page/*)
set(embedder ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
add_custom_command(OUTPUT page_assets.cpp
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/html/page -DOUTPUT=page_assets.cpp -P ${embedder}
    DEPENDS ${page_files} ${embedder}
    VERBATIM)
target_sources(pertoken_output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp)
