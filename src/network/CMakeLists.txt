pertoken_require(CURL libcurl4-openssl-dev)
pertoken_require(PkgConfig pkg-config)
pkg_check_modules(httplib QUIET IMPORTED_TARGET cpp-httplib)
if(httplib_FOUND)
    set(httplib_target PkgConfig::httplib)
else()
    pertoken_require(httplib libcpp-httplib-dev)
    set(httplib_target httplib::httplib)
endif()

add_library(pertoken_network_headers INTERFACE)
pertoken_expose_folder(pertoken_network_headers INTERFACE)

add_library(pertoken_network MODULE client.cpp network.cpp server.cpp)
target_link_libraries(pertoken_network PRIVATE pertoken_network_headers CURL::libcurl ${httplib_target} Threads::Threads)
set_target_properties(pertoken_network PROPERTIES
    PREFIX ""
    OUTPUT_NAME network
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${PERTOKEN_PROBE_DIR})
install(TARGETS pertoken_network LIBRARY DESTINATION ${PERTOKEN_PROBE_DIR})
