// Perfetto's TrackEvent packets, as bytes. Field numbers are those of its protos/perfetto/trace.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "core/base/text.hpp"

namespace ptk::perfetto {

/// A track. Zero is none.
using Uuid = uint64_t;
/// An interned name. Zero is none.
using NameId = uint64_t;

struct Argument {
    std::string_view name;
    std::variant<int64_t, std::string_view> value;
};

/// What a slice or an instant shows.
struct Content {
    NameId name = 0;
    std::string_view category;
    std::vector<Argument> arguments;
    std::vector<uint64_t> flows_out;
    uint64_t flow_in = 0;
    /// From Packets::encoded(), for a content that is written often. It stands for the name, category and arguments.
    std::string_view encoded;
};

/// Packets may come in any order of time. Those of one instant take effect in the order in which they were written.
class Packets {
public:
    explicit Packets(std::function<Text&()> out);

    Uuid add_process(int32_t pid, std::string_view name);
    Uuid add_thread(int32_t pid, int32_t tid, std::string_view name);
    Uuid add_track(Uuid parent, std::string_view name);
    Uuid add_counter(Uuid parent, std::string_view name);
    NameId intern(const std::string& name);

    void begin(Uuid track, int64_t at_ns, const Content& content);
    /// Ends the track's newest open slice.
    void end(Uuid track, int64_t at_ns);
    void instant(Uuid track, int64_t at_ns, const Content& content);
    void count(Uuid track, int64_t at_ns, int64_t value);
    void measure(Uuid track, int64_t at_ns, double value);

    /// The name, category and arguments.
    std::string encoded(const Content& content);
    /// Passes on the packets that are held. Call it after the last.
    void flush();

private:
    using Interned = std::unordered_map<std::string, NameId>;

    NameId intern(Interned& known, uint32_t field, std::string_view text);
    template <class Fill>
    void add_packet(uint32_t flags, Fill fill);
    template <class Fill>
    Uuid add_descriptor(Fill fill);
    template <class Fill>
    void add_event(int32_t type, Uuid track, int64_t at_ns, Fill fill);
    void add_content(int32_t type, Uuid track, int64_t at_ns, const Content& content);
    /// Protobuf's strings must be valid UTF-8. The result lasts until the next call.
    std::string_view valid(std::string_view text);

    std::function<Text&()> out_;
    Text valid_;
    Uuid last_uuid_ = 0;
    int64_t clock_ns_ = 0;
    std::string batch_;
    std::string deflated_;
    Interned names_, categories_, argument_names_, argument_texts_;
};

}  // namespace ptk::perfetto
