// A device's timestamp queries, lent to command buffers in blocks.
#pragma once

#include "core/base/vec.hpp"
#include "vulkan/calls.hpp"

namespace ptk::vulkan {

struct Device;

struct QueryBlock {
    static constexpr uint32_t ops = 32;
    static constexpr uint32_t queries = 2 * ops;

    VkQueryPool pool;
    uint32_t first;
};

struct QueryResult {
    uint64_t ticks;
    uint64_t available;
};

/// Guarded by the device's lock.
class Queries {
public:
    /// False if there are no more. The block's queries must be reset before each use.
    bool take(const Device& device, QueryBlock& block);
    void give_back(QueryBlock block);
    void destroy(const Device& device);

private:
    bool add_pool(const Device& device);

    Vec<VkQueryPool> pools_;
    Vec<QueryBlock> free_;
    bool refused_ = false;
};

}  // namespace ptk::vulkan
