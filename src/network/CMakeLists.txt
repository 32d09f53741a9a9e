add_library(pertoken_network_headers INTERFACE)
pertoken_expose_folder(pertoken_network_headers INTERFACE)

add_library(pertoken_network MODULE client.cpp network.cpp server.cpp)
target_link_libraries(pertoken_network
    PRIVATE pertoken_network_headers CURL::libcurl PkgConfig::pertoken_microhttpd Threads::Threads)
set_target_properties(pertoken_network PROPERTIES
    PREFIX ""
    OUTPUT_NAME network
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${PERTOKEN_PROBE_DIR})
install(TARGETS pertoken_network LIBRARY DESTINATION ${PERTOKEN_PROBE_DIR})
