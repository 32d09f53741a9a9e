// Some ops as a command buffer, recorded once and run for every token. This is where pertoken gets its device times.
#pragma once

#include <pertoken/pertoken.hpp>
#include <span>
#include <vector>

#include "graph.hpp"

namespace moe {

class Program {
public:
    /// If it is `timed`, it writes a timestamp before each op and after the last. `ops` must outlast it.
    Program(const Gpu& gpu, pertoken::Queue queue, std::span<const Op> ops, bool timed);
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    ~Program();

    /// Submits it and waits for it. `context` is how many tokens its attention covers.
    void run(uint32_t context);

private:
    void record() const;
    void report(pertoken::Ticks submitted, uint32_t context);

    const Gpu& gpu_;
    pertoken::Queue queue_;
    std::span<const Op> ops_;
    VkCommandBuffer commands_ = VK_NULL_HANDLE;
    VkQueryPool timestamps_ = VK_NULL_HANDLE;
    std::vector<pertoken_site> sites_;
    std::vector<uint64_t> ticks_;
    std::vector<uint64_t> pairs_;
    std::vector<uint64_t> bytes_;
    std::vector<uint64_t> flops_;
};

}  // namespace moe
