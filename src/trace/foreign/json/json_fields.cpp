#include "trace/foreign/json/json_fields.hpp"

#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "trace/foreign/json/decimal.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {
namespace {

namespace json = simdjson::ondemand;
static_assert(FieldReader::padding >= simdjson::SIMDJSON_PADDING);

/// A key, which is compared in place. The padding makes it safe to look past a short one.
struct Key {
    const char* text;

    template <size_t size>
    bool operator==(const char (&name)[size]) const {
        return std::memcmp(text, name, size - 1) == 0 && text[size - 1] == '"';
    }
};

/// A string's content, or a number as it is spelled. Anything else is empty.
std::string_view text_of(json::value& value) {
    std::string_view token = value.raw_json_token();
    while (!token.empty() && static_cast<uint8_t>(token.back()) <= ' ') token.remove_suffix(1);
    if (token.starts_with('"')) {
        if (token.find('\\') != std::string_view::npos) return value.get_string();
        return {token.data() + 1, token.size() - 2};
    }
    if (!token.empty() && token.front() >= '0' && token.front() <= '9') return token;
    if (token == "," || token == "}") throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    return token == "null" || token == "{" || token == "[" ? std::string_view{} : token;
}

/// Does nothing unless `value` is an object. It stops early once `is_done()`.
template <class Use, class IsDone = std::false_type>
void for_members(json::value& value, Use use, IsDone is_done = {}) {
    json::object object;
    if (value.get(object) != simdjson::SUCCESS) return;
    for (auto member : object) {
        const Key key{member.key().value().raw()};
        json::value item = member.value();
        use(key, item);
        if (is_done()) return;
    }
}

/// Does nothing unless `value` is an array.
template <class Use>
void for_elements(json::value& value, Use use) {
    json::array array;
    if (value.get(array) != simdjson::SUCCESS) return;
    for (json::value element : array) use(element);
}

/// ONNX Runtime lists results as `[{"float": [3, 64]}]`. Dimensions past the fourth are folded into it.
void read_first_result(json::value& results, JsonEvent& event) {
    for_elements(results, [&](json::value& result) {
        for_members(result, [&](Key type, json::value& dimensions) {
            if (!event.result_type.empty()) return;
            const char* const quote = std::find(type.text, type.text + FieldReader::padding, '"');
            event.result_type = {type.text, quote};
            auto& extent = event.result_extent;
            for_elements(dimensions, [&](json::value& dimension) {
                const auto size = static_cast<uint32_t>(parse_decimal(text_of(dimension)).value_or(0));
                extent = {size, extent[0], extent[1], extent[3] == 0 ? extent[2] : extent[2] * extent[3]};
            });
        });
    });
}

/// Perfetto's converter puts each `args` inside another, every time that a file passes through it.
constexpr int most_nested_args = 4;

void read_argument(Key key, json::value& value, JsonEvent& event, int depth = 0) {
    const auto take = [&](std::string_view& field) { field = text_of(value); };
    if (key == "correlation") return take(event.correlation);
    if (key == "External id") return take(event.external_id);
    if (key == "device") return take(event.device);
    if (key == "stream") return take(event.stream);
    if (key == "bytes") return take(event.bytes);
    if (key == "name") return take(event.given_name);
    if (key == "op_name") return take(event.op_name);
    if (key == "provider") return take(event.provider);
    if (key == "parent_name") return take(event.parent_name);
    if (key == "hlo_op") return take(event.op_name);
    if (key == "step_num") return take(event.step_number);
    if (key == "output_type_shape") read_first_result(value, event);
    if (key == "args" && depth < most_nested_args) {
        for_members(value, [&](Key name, json::value& item) { read_argument(name, item, event, depth + 1); });
    }
}

void read_member(Key key, json::value& value, JsonEvent& event) {
    const auto take = [&](std::string_view& field) { field = text_of(value); };
    if (key == "ph") return take(event.ph);
    if (key == "cat") return take(event.cat);
    if (key == "name") return take(event.name);
    if (key == "pid") return take(event.pid);
    if (key == "tid") return take(event.tid);
    if (key == "ts") return take(event.ts);
    if (key == "dur") return take(event.dur);
    if (key == "args") for_members(value, [&](Key name, json::value& item) { read_argument(name, item, event); });
}

void read_event(json::value& entry, JsonEvent& event) {
    event.is_empty_object = entry.raw_json_token().starts_with('{');
    const auto use = [&](Key key, json::value& value) {
        event.is_empty_object = false;
        read_member(key, value, event);
    };
    // Up to half of all events are flows and instants, of which nothing more is needed.
    for_members(entry, use, [&] { return event.ph == "s" || event.ph == "f" || event.ph == "i"; });
}

bool has_many_brackets(std::string_view entry) {
    constexpr auto most = static_cast<ptrdiff_t>(limits::nesting.most);
    return std::ssize(entry) > 2 * most && std::ranges::count(entry, '[') + std::ranges::count(entry, '{') > most;
}

void read_device(json::value& device, TraceHeader& header) {
    std::string_view id, name;
    for_members(device, [&](Key key, json::value& value) {
        if (key == "id") id = text_of(value);
        if (key == "name") name = text_of(value);
    });
    if (const auto number = parse_decimal(id)) header.device_names[std::to_string(*number)] = name;
    limits::devices.check(header.device_names.size());
}

}  // namespace

struct FieldReader::Parser {
    json::parser parser;

    json::document iterate(std::string_view text) { return parser.iterate(text, text.size() + padding); }
};

FieldReader::FieldReader() : parser_(std::make_unique<Parser>()) {}
FieldReader::~FieldReader() = default;

bool FieldReader::read_events(std::string_view json) {
    events_.clear();
    may_be_too_deep_ = false;
    const char* from = json.data();
    const auto look_until = [&](const char* to) {
        may_be_too_deep_ |= has_many_brackets({from, to});
        from = to;
    };
    try {
        json::document document = parser_->iterate(json);
        for (json::value entry : document.get_array()) {
            look_until(entry.raw_json_token().data());
            read_event(entry, events_.emplace_back());
        }
        look_until(json.data() + json.size());
        return document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    } catch (const simdjson::simdjson_error&) {
        return false;
    }
}

bool FieldReader::read_header(std::string_view json, TraceHeader& header) try {
    json::document document = parser_->iterate(json);
    json::value root = document.get_value();
    for_members(root, [&](Key key, json::value& value) {
        if (key == "baseTimeNanoseconds") header.base_time_ns = text_of(value);
        if (key == "deviceProperties") for_elements(value, [&](json::value& device) { read_device(device, header); });
        if (key == "distributedInfo") {
            for_members(value, [&](Key name, json::value& item) {
                if (name == "rank") header.rank = text_of(item);
                if (name == "world_size") header.world_size = text_of(item);
            });
        }
    });
    return true;
} catch (const simdjson::simdjson_error&) {
    return false;
}

}  // namespace ptk::foreign
