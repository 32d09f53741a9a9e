#include "core/base/name_table.hpp"

#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

namespace ptk {
namespace {

TEST(NameTable, MakesAValueOnceAndRefusesNewNamesWhenFull) {
    static NameTable<int, 3> table;
    int made = 0;
    const auto make = [&] { return ++made; };
    EXPECT_EQ(table.find_or_add("a", 0, make)->value, 1);
    EXPECT_EQ(table.find_or_add("a", 1, make)->value, 2);
    EXPECT_EQ(table.find_or_add("", 0, make)->value, 3);
    EXPECT_EQ(table.find_or_add("b", 0, make), nullptr);
    EXPECT_EQ(table.find_or_add(std::string{"a"}, 0, make)->value, 1);
    EXPECT_EQ(made, 3);
}

TEST(NameTable, ThreadsThatRaceForANameGetOneEntry) {
    static NameTable<int, 4096> table;
    std::vector<std::vector<const void*>> seen(4);
    {
        std::vector<std::jthread> threads;
        threads.reserve(seen.size());
        for (auto& entries : seen) {
            threads.emplace_back([&entries] {
                for (int i = 0; i < 1000; ++i)
                    entries.push_back(table.find_or_add(std::to_string(i), 0, [i] { return i; }));
            });
        }
    }
    for (const auto& entries : seen) EXPECT_EQ(entries, seen[0]);
    EXPECT_EQ(table.find_or_add("999", 0, [] { return 0; })->value, 999);
}

}  // namespace
}  // namespace ptk
