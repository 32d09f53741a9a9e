// The text of a JSON file as UTF-8. Windows PowerShell saves redirected output as UTF-16, with a byte-order mark.
#pragma once

#include <iconv.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "trace/input/input_stream.hpp"

namespace ptk::foreign {

class TextStream {
public:
    explicit TextStream(InputStream& input);

    /// Fills `out`, unless the text ends first. Returns how much was read.
    size_t read(std::span<char> out);

    /// Whether offsets in the text differ from those in the file.
    bool is_decoded() const { return input_.is_packed() || utf16_ != nullptr; }

private:
    void convert_block();

    InputStream& input_;
    std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> utf16_{nullptr, iconv_close};
    std::string converted_;  ///< text that read() has yet to return
};

}  // namespace ptk::foreign
