#include "cuda/streams.hpp"

#include <array>
#include <cstdio>

#include "core/base/name_table.hpp"
#include "core/base/text.hpp"
#include "cuda/cupti.hpp"

namespace ptk::cuda {
namespace {

using Name = std::array<char, 128>;

constinit NameTable<Name, 256> devices;
constinit NameTable<pertoken_queue, 1024> streams;
constinit NameTable<pertoken_queue, 256> other_streams;

/// The first name given stands, so that a device is never listed twice.
const char* device_name(uint32_t device, const char* model) {
    const auto* known = devices.find_or_add("", device, [&] {
        Name name{};
        std::snprintf(name.data(), name.size(), model != nullptr ? "GPU %u (%s)" : "GPU %u", device, model);
        return name;
    });
    return known != nullptr ? known->value.data() : "GPU";
}

}  // namespace

void describe_device(uint32_t device, const char* model, uint64_t bytes_per_second) {
    const char* name = device_name(device, model);
    if (bytes_per_second == 0) return;
    Text amount;
    note({fact_note_prefix, own_bandwidth_fact, name, "=", amount.integer(bytes_per_second).view()});
}

pertoken_queue queue_of(const Work& work) {
    const auto queue_named = [&](const char* format) {
        Name name{};
        std::snprintf(name.data(), name.size(), format, work.stream);
        return pertoken_private_queue_register(device_name(work.device, nullptr), name.data());
    };
    const uint64_t key = uint64_t{work.device} << 32 | work.stream;
    const auto* known = streams.find_or_add("", key, [&] { return queue_named("stream %u"); });
    // A program may make a stream for each request, and CUPTI never uses an id twice.
    if (known != nullptr) return known->value;
    const auto* shared = other_streams.find_or_add("", work.device, [&] { return queue_named("streams from %u on"); });
    return shared != nullptr ? shared->value : pertoken_queue{};
}

}  // namespace ptk::cuda
