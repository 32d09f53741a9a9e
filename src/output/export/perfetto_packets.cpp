#include "output/export/perfetto_packets.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <protozero/pbf_writer.hpp>
#include <utility>

namespace ptk::perfetto {
namespace {

using Message = protozero::pbf_writer;

// clang-format off
namespace trace { enum : uint8_t { packet = 1 }; }
namespace packet { enum : uint8_t { clock_snapshot = 6, timestamp = 8, sequence_id = 10, track_event = 11,
                                    interned_data = 12, sequence_flags = 13, compressed_packets = 50, clock_id = 58,
                                    defaults = 59, track_descriptor = 60 }; }
namespace flag { enum : uint8_t { none = 0, state_cleared = 1, needs_state = 2 }; }
namespace snapshot { enum : uint8_t { clocks = 1 }; }
namespace clock_entry { enum : uint8_t { id = 1, timestamp = 2, is_incremental = 3 }; }
namespace clock_id { enum : uint8_t { boot_time = 6, own = 64 }; }
namespace interned { enum : uint8_t { categories = 1, event_names = 2, annotation_names = 3, annotation_texts = 29 }; }
namespace interned_entry { enum : uint8_t { iid = 1, text = 2 }; }
namespace descriptor { enum : uint8_t { uuid = 1, name = 2, process = 3, thread = 4, parent_uuid = 5, counter = 8 }; }
namespace process { enum : uint8_t { pid = 1, name = 6 }; }
namespace thread { enum : uint8_t { pid = 1, tid = 2, name = 5 }; }
namespace event { enum : uint8_t { category_iids = 3, debug_annotations = 4, type = 9, name_iid = 10, track_uuid = 11,
                                   counter_value = 30, double_counter_value = 44, flow_ids = 47, terminating_flow_ids = 48 }; }
namespace event_type { enum : uint8_t { begin = 1, end = 2, instant = 3, counter = 4 }; }
namespace annotation { enum : uint8_t { name_iid = 1, int_value = 4, string_value_iid = 17 }; }
// clang-format on

/// Perfetto takes a compressed packet of up to 512 KB.
constexpr size_t batch_bytes = size_t{256} * 1024;

/// The highest of zlib's fast levels.
constexpr int deflate_level = 3;

void add_text(Message& message, uint32_t field, std::string_view text) {
    if (!text.empty()) message.add_string(field, text.data(), text.size());
}

}  // namespace

template <class Fill>
void Packets::add_packet(uint32_t flags, Fill fill) {
    {
        Message file{batch_};
        Message message{file, trace::packet};
        // Without a sequence, Perfetto drops every event and reports no error.
        message.add_uint32(packet::sequence_id, 1);
        if (flags != flag::none) message.add_uint32(packet::sequence_flags, flags);
        fill(message);
    }
    if (batch_.size() >= batch_bytes) flush();
}

void Packets::flush() {
    if (batch_.empty()) return;
    uLongf size = compressBound(batch_.size());
    deflated_.resize(size);
    if (compress2(reinterpret_cast<Bytef*>(deflated_.data()), &size, reinterpret_cast<const Bytef*>(batch_.data()),
                  batch_.size(), deflate_level) != Z_OK) {
        throw std::bad_alloc{};
    }
    batch_.clear();
    {
        Message file{batch_};
        Message{file, trace::packet}.add_bytes(packet::compressed_packets, deflated_.data(), size);
    }
    out_().add(batch_);
    batch_.clear();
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
    at_ns = std::max<int64_t>(at_ns, 0);
    add_packet(flag::none, [&](Message& outer) {
        // The sequence's own clock counts from the last packet, and cannot go back.
        if (at_ns < clock_ns_) outer.add_uint32(packet::clock_id, clock_id::boot_time);
        outer.add_uint64(packet::timestamp, at_ns < clock_ns_ ? at_ns : at_ns - clock_ns_);
        clock_ns_ = std::max(clock_ns_, at_ns);
        Message message{outer, packet::track_event};
        message.add_enum(event::type, type);
        message.add_uint64(event::track_uuid, track);
        fill(message);
    });
}

Packets::Packets(std::function<Text&()> out) : out_(std::move(out)) {
    add_packet(flag::state_cleared, [](Message& outer) {
        Message{outer, packet::defaults}.add_uint32(packet::clock_id, clock_id::own);
        Message clocks{outer, packet::clock_snapshot};
        for (const uint32_t id : {clock_id::boot_time, clock_id::own}) {
            Message entry{clocks, snapshot::clocks};
            entry.add_uint32(clock_entry::id, id);
            entry.add_uint64(clock_entry::timestamp, 0);
            if (id == clock_id::own) entry.add_bool(clock_entry::is_incremental, true);
        }
    });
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

NameId Packets::intern(Interned& known, uint32_t field, std::string_view text) {
    const auto [entry, added] = known.try_emplace(std::string{text}, known.size() + 1);
    const NameId id = entry->second;
    if (!added) return id;
    add_packet(flag::needs_state, [&](Message& outer) {
        Message data{outer, packet::interned_data};
        Message message{data, field};
        message.add_uint64(interned_entry::iid, id);
        add_text(message, interned_entry::text, valid(text));
    });
    return id;
}

NameId Packets::intern(const std::string& name) { return intern(names_, interned::event_names, name); }

std::string Packets::encoded(const Content& content) {
    std::string bytes;
    Message message{bytes};
    message.add_uint64(event::name_iid, content.name);
    if (!content.category.empty()) {
        message.add_uint64(event::category_iids, intern(categories_, interned::categories, content.category));
    }
    for (const Argument& argument : content.arguments) {
        Message note{message, event::debug_annotations};
        note.add_uint64(annotation::name_iid, intern(argument_names_, interned::annotation_names, argument.name));
        if (const auto* number = std::get_if<int64_t>(&argument.value)) {
            note.add_int64(annotation::int_value, *number);
        } else {
            const std::string_view text = std::get<std::string_view>(argument.value);
            note.add_uint64(annotation::string_value_iid, intern(argument_texts_, interned::annotation_texts, text));
        }
    }
    return bytes;
}

void Packets::add_content(int32_t type, Uuid track, int64_t at_ns, const Content& content) {
    const std::string fresh = content.encoded.empty() ? encoded(content) : "";
    add_event(type, track, at_ns, [&](Message& message) {
        // A message's fields are just its bytes in a row.
        batch_ += content.encoded.empty() ? fresh : content.encoded;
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

void Packets::measure(Uuid track, int64_t at_ns, double value) {
    add_event(event_type::counter, track, at_ns, [&](Message& m) { m.add_double(event::double_counter_value, value); });
}

}  // namespace ptk::perfetto
