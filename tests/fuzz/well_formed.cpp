#include "fuzz/well_formed.hpp"

#include <simdjson.h>

#include <string>
#include <utility>

#include "fuzz/harness.hpp"
#include "output/html/assets.hpp"
#include "trace/recording/coding.hpp"

namespace ptk::fuzz {
namespace {

/// A histogram's sum may pass 64 bits, which is valid JSON that simdjson refuses.
std::string with_shorter_numbers(std::string_view text) {
    std::string shorter;
    size_t digits = 0;
    for (const char c : text) {
        digits = c >= '0' && c <= '9' ? digits + 1 : 0;
        if (digits < 20) shorter += c;
    }
    return shorter;
}

/// It is good until the next call.
simdjson::dom::element parsed(std::string_view text) {
    static simdjson::dom::parser parser;
    simdjson::dom::element root;
    auto error = parser.parse(text.data(), text.size()).get(root);
    if (error == simdjson::NUMBER_ERROR) error = parser.parse(with_shorter_numbers(text)).get(root);
    require(error == simdjson::SUCCESS, "the JSON is valid", text);
    return root;
}

}  // namespace

void require_json(std::string_view text) { parsed(text); }

void require_json_report(std::string_view text) {
    for (const simdjson::dom::element lane : simdjson::dom::array(parsed(text)["lanes"])) {
        for (const auto [name, phase] : simdjson::dom::object(lane["phases"])) {
            int64_t lines_ns = 0;
            int64_t unlisted_op_ns = 0;
            for (const auto [line, ns] : simdjson::dom::object(phase["ledger_ns"])) {
                lines_ns += int64_t(ns);
                if (line == "op") unlisted_op_ns = int64_t(ns);
            }
            for (const simdjson::dom::element op : simdjson::dom::array(phase["ops"])) {
                unlisted_op_ns -= int64_t(op["total_ns"]);
            }
            require(lines_ns == int64_t(phase["timed_wall_ns"]), "a phase's ledger sums to its timed steps", text);
            require(unlisted_op_ns == 0, "the ops sum to their line", text);
        }
    }
}

void require_plain_text(std::string_view text) {
    require(simdjson::validate_utf8(text), "text is UTF-8", text);
    bool has_control = false;
    for (const char c : text) has_control |= (static_cast<uint8_t>(c) < ' ' && c != '\n') || c == 0x7f;
    require(!has_control, "text has no control character", text);
}

void require_page(std::string_view text) {
    require(text.starts_with(html::before_data) && text.ends_with(html::after_data), "a page is whole");
    text.remove_prefix(html::before_data.size());
    text.remove_suffix(html::after_data.size());
    require(text.find('<') == std::string_view::npos, "a page's data cannot end its element", text);
    require_json(text);
}

void require_csv(std::string_view text) {
    size_t header_commas = 0;
    size_t commas = 0;
    bool quoted = false;
    bool at_start = true;
    for (const char c : text) {
        require(!at_start || (c != '=' && c != '+' && c != '@'), "no cell is a formula", text);
        quoted ^= c == '"';
        at_start = c == '"' ? at_start && quoted : !quoted && (c == ',' || c == '\n');
        commas += !quoted && c == ',';
        if (quoted || c != '\n') continue;
        if (header_commas == 0) header_commas = commas;
        require(std::exchange(commas, 0) == header_commas, "a row is as long as the header", text);
    }
    require(!quoted && text.ends_with('\n'), "the last row is whole", text);
}

void require_protobuf(std::string_view bytes) {
    constexpr uint64_t first_field_with_length = 1 << 3 | 2;
    for (recording::Decoder in{bytes}; in.left() != 0;) {
        require(in.number() == first_field_with_length, "the message is a list of messages");
        const uint64_t size = in.number();
        require(size <= in.left(), "the last message is whole");
        in.take(size);
    }
}

}  // namespace ptk::fuzz
