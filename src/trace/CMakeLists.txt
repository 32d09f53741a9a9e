pertoken_add_layer(pertoken_trace pertoken_core fmt::fmt)
target_link_libraries(pertoken_trace PRIVATE ${PERTOKEN_ZSTD} simdjson::simdjson ZLIB::ZLIB
                                             LibArchive::LibArchive Iconv::Iconv SQLite::SQLite3)
