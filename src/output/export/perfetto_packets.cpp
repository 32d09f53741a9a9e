#include "output/export/perfetto_packets.hpp"

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <utility>

namespace ptk::perfetto {
namespace {

using Message = protozero::pbf_writer;

// clang-format off
namespace trace { enum : uint8_t { packet = 1 }; }
namespace packet { enum : uint8_t { timestamp = 8, sequence_id = 10, track_event = 11, interned_data = 12,
                                    sequence_flags = 13, track_descriptor = 60 }; }
namespace flag { enum : uint8_t { none = 0, state_cleared = 1, needs_state = 2 }; }
namespace interned { enum : uint8_t { event_names = 2 }; }
namespace event_name { enum : uint8_t { iid = 1, name = 2 }; }
namespace descriptor { enum : uint8_t { uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8 }; }
namespace process { enum : uint8_t { pid = 1, name = 6 }; }
namespace thread { enum : uint8_t { pid = 1, tid = 2, name = 5 }; }
namespace event { enum : uint8_t { debug_annotations = 4, type = 9, name_iid = 10, track_uuid = 11, categories = 22,
                                   counter_value = 30, flow_ids = 47, terminating_flow_ids = 48 }; }
namespace event_type { enum : uint8_t { begin = 1, end = 2, instant = 3, counter = 4 }; }
namespace annotation { enum : uint8_t { int_value = 4, string_value = 6, name = 10 }; }
// clang-format on

void add_text(Message& message, uint32_t field, std::string_view text) {
    if (!text.empty()) message.add_string(field, text.data(), text.size());
}

}  // namespace

template <class Fill>
void Packets::add_packet(uint32_t flags, Fill fill) {
    packet_.clear();
    {
        Message file{packet_};
        Message message{file, trace::packet};
        // Without a sequence, Perfetto drops every event and reports no error.
        message.add_uint32(packet::sequence_id, 1);
        if (flags != flag::none) message.add_uint32(packet::sequence_flags, flags);
        fill(message);
    }
    out_().add(packet_);
}

template <class Fill>
Uuid Packets::add_descriptor(Fill fill) {
    add_packet(flag::none, [&](Message& outer) {
        Message message{outer, packet::track_descriptor};
        message.add_uint64(descriptor::uuid, ++last_uuid_);
        fill(message);
    });
    return last_uuid_;
}

template <class Fill>
void Packets::add_event(int32_t type, Uuid track, int64_t at_ns, Fill fill) {
    add_packet(flag::needs_state, [&](Message& outer) {
        outer.add_uint64(packet::timestamp, std::max<int64_t>(at_ns, 0));
        Message message{outer, packet::track_event};
        message.add_enum(event::type, type);
        message.add_uint64(event::track_uuid, track);
        fill(message);
    });
}

Packets::Packets(std::function<Text&()> out) : out_(std::move(out)) {
    add_packet(flag::state_cleared, [](Message&) {});
}

std::string_view Packets::valid(std::string_view text) {
    valid_.clear();
    return valid_.utf8(text).view();
}

Uuid Packets::add_process(int32_t pid, std::string_view name) {
    return add_descriptor([&](Message& outer) {
        Message message{outer, descriptor::process};
        message.add_int32(process::pid, pid);
        add_text(message, process::name, valid(name));
    });
}

Uuid Packets::add_thread(int32_t pid, int32_t tid, std::string_view name) {
    return add_descriptor([&](Message& outer) {
        Message message{outer, descriptor::thread};
        message.add_int32(thread::pid, pid);
        message.add_int32(thread::tid, tid);
        add_text(message, thread::name, valid(name));
    });
}

Uuid Packets::add_track(Uuid parent, std::string_view name) {
    return add_descriptor([&](Message& message) {
        if (parent != 0) message.add_uint64(descriptor::parent_uuid, parent);
        add_text(message, descriptor::name, valid(name));
    });
}

Uuid Packets::add_counter(Uuid parent, std::string_view name) {
    return add_descriptor([&](Message& message) {
        message.add_uint64(descriptor::parent_uuid, parent);
        add_text(message, descriptor::name, valid(name));
        message.add_message(descriptor::counter, "", 0);
    });
}

NameId Packets::intern(const std::string& name) {
    const auto [entry, added] = names_.try_emplace(name, names_.size() + 1);
    const NameId id = entry->second;
    if (!added) return id;
    add_packet(flag::needs_state, [&](Message& outer) {
        Message data{outer, packet::interned_data};
        Message message{data, interned::event_names};
        message.add_uint64(event_name::iid, id);
        add_text(message, event_name::name, valid(name));
    });
    return id;
}

void Packets::add_content(int32_t type, Uuid track, int64_t at_ns, const Content& content) {
    add_event(type, track, at_ns, [&](Message& message) {
        message.add_uint64(event::name_iid, content.name);
        add_text(message, event::categories, content.category);
        for (const Argument& argument : content.arguments) {
            Message note{message, event::debug_annotations};
            add_text(note, annotation::name, argument.name);
            if (const auto* number = std::get_if<int64_t>(&argument.value)) {
                note.add_int64(annotation::int_value, *number);
            } else {
                add_text(note, annotation::string_value, valid(std::get<std::string_view>(argument.value)));
            }
        }
        for (const uint64_t flow : content.flows_out) message.add_fixed64(event::flow_ids, flow);
        if (content.flow_in != 0) message.add_fixed64(event::terminating_flow_ids, content.flow_in);
    });
}

void Packets::begin(Uuid track, int64_t at_ns, const Content& content) {
    add_content(event_type::begin, track, at_ns, content);
}

void Packets::instant(Uuid track, int64_t at_ns, const Content& content) {
    add_content(event_type::instant, track, at_ns, content);
}

void Packets::end(Uuid track, int64_t at_ns) {
    add_event(event_type::end, track, at_ns, [](Message&) {});
}

void Packets::count(Uuid track, int64_t at_ns, int64_t value) {
    add_event(event_type::counter, track, at_ns, [&](Message& m) { m.add_int64(event::counter_value, value); });
}

}  // namespace ptk::perfetto
