// A stand-in for a Metal device. It answers the selectors of Apple's interface and no others, counts references, and
// has the limits and quirks that real devices are reported to have.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptk::test {

/// One struct serves all classes. `type` decides which selectors it answers.
struct MetalObject {
    std::string type;
    int references = 1;
    std::string text;                 ///< of a string, and the name of a device or counter set
    std::vector<MetalObject*> items;  ///< of an array, and a command buffer's encoders
    std::vector<uint64_t> samples;    ///< of a sample buffer, or data
    MetalObject* target = nullptr;    ///< the sample buffer, counter set or attachment that it refers to
    uintptr_t start_index = 0;
    uintptr_t end_index = 0;
    uintptr_t sample_count = 0;
    uintptr_t storage_mode = 2;
    uintptr_t status = 0;
    double gpu_start = 0;
    double gpu_end = 0;
};

struct StandInDevice {
    std::vector<std::string> counter_sets{"statistic", "timestamp"};
    bool samples_at_stage_boundary = true;
    bool has_clock = true;
    bool resolves = true;
    bool writes_samples = true;
    int most_sample_buffers = 32;
};
inline StandInDevice stand_in;

MetalObject* make_object(const std::string& type);
/// How many references are held to objects of a type, apart from autoreleased ones.
int references_to(const std::string& type);

struct Work {
    int64_t idle_ns;                ///< before it
    std::optional<int64_t> run_ns;  ///< nothing for an empty encoder, which is dropped
};

/// Runs a command buffer's encoders from now on, and returns when it has completed.
void run_on_device(MetalObject* command_buffer, const std::vector<Work>& work);

}  // namespace ptk::test
