// Streams experts from the model's file into a few slots a layer, least recently used out, on reader threads.
#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <pertoken/pertoken.hpp>
#include <span>
#include <thread>
#include <vector>

#include "model.hpp"

namespace moe {

class ExpertCache {
public:
    static constexpr uint32_t slots_per_layer = 4;
    static constexpr size_t bytes = size_t{layers - 1} * slots_per_layer * expert_bytes;

    ExpertCache(const ModelFile& file, std::span<std::byte> memory);

    /// Starts to read an expert that is likely to be needed, unless it is there.
    void prefetch(uint32_t layer, uint32_t expert);
    /// Waits until these are there. Returns where each is in the memory.
    std::array<size_t, experts_used> acquire(uint32_t layer, std::span<const uint32_t, experts_used> chosen,
                                             pertoken::ReadSource source);

private:
    struct Slot {
        uint32_t expert = experts;
        uint64_t touched = 0;
        size_t offset = 0;
        pertoken::Ticket ticket;
    };
    struct Job {
        pertoken::Ticket ticket;
        size_t file_offset = 0;
        size_t offset = 0;
    };

    Slot* find(uint32_t layer, uint32_t expert);
    Slot& load(uint32_t layer, uint32_t expert, pertoken::ReadSource source);
    void serve(const std::stop_token& stop);

    const ModelFile& file_;
    std::span<std::byte> memory_;
    pertoken::ReadTracker tracker_{"experts", layers, {"expert"}};
    std::array<std::array<Slot, slots_per_layer>, layers - 1> slots_;
    uint64_t clock_ = 0;

    std::mutex mutex_;
    std::condition_variable_any has_job_;
    std::deque<Job> jobs_;
    std::vector<std::jthread> readers_;  ///< last, so that they stop before what they use goes
};

}  // namespace moe
