// What the writers of JSON share. Only their sources include it, as the library is slow to compile.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ptk {

using Json = nlohmann::ordered_json;

/// Of the documents in docs/schema. New keys leave it as it is.
inline constexpr int json_schema = 1;

/// On one line if `indent` is -1. Invalid UTF-8 in a name becomes U+FFFD.
inline std::string dump(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ptk
