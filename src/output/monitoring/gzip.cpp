#include "output/monitoring/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <cstdlib>
#include <sstream>

#include "trace/error.hpp"

namespace ptk {

std::string gzipped(std::string_view bytes) {
    constexpr int gzip_window = MAX_WBITS + 16;
    constexpr int memory_level = 8;
    constexpr size_t wrapper_bytes = 18;
    std::string out(compressBound(bytes.size()) + wrapper_bytes, '\0');
    z_stream stream{};
    if (out.size() > UINT_MAX ||
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window, memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
        throw Error("cannot compress the metrics");
    }
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = static_cast<uInt>(out.size());
    const int status = deflate(&stream, Z_FINISH);
    out.resize(stream.total_out);
    deflateEnd(&stream);
    if (status != Z_STREAM_END) throw Error("cannot compress the metrics");
    return out;
}

bool accepts_gzip(std::string_view header) {
    std::string plain;
    for (const unsigned char c : header) {
        if (std::isspace(c) == 0) plain += static_cast<char>(std::tolower(c));
    }
    std::istringstream list{plain};
    for (std::string item; std::getline(list, item, ',');) {
        if (item == "gzip") return true;
        if (item.starts_with("gzip;q=")) return std::strtod(item.c_str() + item.find('=') + 1, nullptr) > 0;
    }
    return false;
}

}  // namespace ptk
