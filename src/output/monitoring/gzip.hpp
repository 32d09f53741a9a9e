#pragma once

#include <string>
#include <string_view>

namespace ptk {

/// At the quickest level. Throws Error.
std::string gzipped(std::string_view bytes);

/// Whether the value of an Accept-Encoding header allows gzip.
bool accepts_gzip(std::string_view header);

}  // namespace ptk
