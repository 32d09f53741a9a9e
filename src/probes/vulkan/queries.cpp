#include "vulkan/queries.hpp"

#include "vulkan/device.hpp"

namespace ptk::vulkan {
namespace {

/// 4,096 queries, which is the most that MoltenVK can put in one pool.
constexpr uint32_t blocks_in_pool = 64;
constexpr size_t most_pools = 64;

}  // namespace

bool Queries::add_pool(const Device& device) {
    const size_t pools = pools_.size() + 1;
    if (refused_ || pools > most_pools || !pools_.reserve(pools) || !free_.reserve(pools * blocks_in_pool))
        return false;
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = blocks_in_pool * QueryBlock::queries};
    VkQueryPool pool = VK_NULL_HANDLE;
    // If the driver refuses a pool, the layer asks for no more, and leaves the device's memory to the program.
    refused_ = device.next.CreateQueryPool(device.handle, &info, nullptr, &pool) != VK_SUCCESS;
    if (refused_ || !pools_.push(pool)) return false;
    for (uint32_t block = blocks_in_pool; block-- != 0;) give_back({pool, block * QueryBlock::queries});
    return true;
}

bool Queries::take(const Device& device, QueryBlock& block) {
    if (free_.empty() && !add_pool(device)) return false;
    block = free_.back();
    free_.truncate(free_.size() - 1);
    return true;
}

// add_pool() has reserved room for every block.
void Queries::give_back(QueryBlock block) { static_cast<void>(free_.push(block)); }

void Queries::destroy(const Device& device) {
    for (VkQueryPool pool : pools_) device.next.DestroyQueryPool(device.handle, pool, nullptr);
    pools_.release();
    free_.release();
}

}  // namespace ptk::vulkan
