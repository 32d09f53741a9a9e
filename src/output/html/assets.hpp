// The files in page/, as the build embeds them (cmake/embed_page.cmake).
#pragma once

#include <string_view>

namespace ptk::html {

/// The page with its styles and script, on either side of the place for its data.
extern const std::string_view before_data;
extern const std::string_view after_data;

}  // namespace ptk::html
