#include "vulkan/handle_map.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace ptk::vulkan {
namespace {

TEST(HandleMap, AgreesWithAnOrderedMapThroughAnyChanges) {
    constexpr uint64_t keys = 60;
    HandleMap<uint64_t> table;
    std::map<uint64_t, uint64_t> expected;
    std::mt19937_64 random{1};
    for (int change = 0; change < 5000; ++change) {
        const uint64_t key = (random() % keys + 1) * 64;
        const uint64_t value = random() % 100;
        if (value < 55) {
            ASSERT_TRUE(table.set(key, value));
            expected[key] = value;
        } else if (value < 98) {
            table.erase(key);
            expected.erase(key);
        } else {
            table.erase_if([](uint64_t each) { return each % 2 == 0; });
            std::erase_if(expected, [](const auto& each) { return each.second % 2 == 0; });
        }
        for (uint64_t each = 0; each <= keys * 64; each += 64) {
            const uint64_t* found = table.find(each);
            ASSERT_EQ(found != nullptr, expected.contains(each));
            ASSERT_TRUE(found == nullptr || *found == expected[each]);
        }
    }
    table.release();
}

TEST(DispatchList, FindsAnOwnerFromAnyOfItsHandlesUntilItIsRemoved) {
    static DispatchList<int> list;
    const char table = 0;
    const char other_table = 0;
    const void* device = &table;
    const void* its_queue = &table;
    const void* other_device = &other_table;
    int* first = list.reserve();
    EXPECT_EQ(list.find(&device), nullptr);
    list.publish(first, &device);
    int* second = list.reserve();
    list.publish(second, &other_device);
    EXPECT_EQ(list.find(&its_queue), first);
    list.remove(first);
    EXPECT_EQ(list.find(&its_queue), nullptr);
    EXPECT_EQ(list.find(&other_device), second);
    EXPECT_EQ(list.reserve(), first);
}

}  // namespace
}  // namespace ptk::vulkan
