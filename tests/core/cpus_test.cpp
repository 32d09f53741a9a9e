#include "core/platform/cpus.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "support/scratch_folder.hpp"

namespace ptk::platform {
namespace {

double quota_with(const std::map<std::string, std::string>& files) {
    const ScratchFolder folder;
    for (const auto& [name, text] : files) {
        const std::filesystem::path path = folder.path() + '/' + name;
        std::filesystem::create_directories(path.parent_path());
        std::ofstream{path} << text;
    }
    return cpu_quota(folder.path().c_str(), (folder.path() + "/groups").c_str()).cpus;
}

TEST(CpuQuota, InVersion2IsTheTightestOfTheGroupAndItsParents) {
    EXPECT_EQ(quota_with({{"cgroup", "0::/a/b/c\n"},
                          {"groups/a/cpu.max", "400000 100000\n"},
                          {"groups/a/b/cpu.max", "150000 100000\n"},
                          {"groups/a/b/c/cpu.max", "max 100000\n"}}),
              1.5);
}

TEST(CpuQuota, InAVersion1ContainerIsFoundAtTheTop) {
    EXPECT_EQ(quota_with({{"cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n0::/other\n"},
                          {"groups/cpu/cpu.cfs_quota_us", "50000\n"},
                          {"groups/cpu/cpu.cfs_period_us", "100000\n"}}),
              0.5);
}

TEST(CpuQuota, IsZeroWhereThereIsNone) {
    EXPECT_EQ(quota_with({{"cgroup", "1:cpu:/\n"},
                          {"groups/cpu/cpu.cfs_quota_us", "-1\n"},
                          {"groups/cpu/cpu.cfs_period_us", "100000\n"}}),
              0);
    EXPECT_EQ(quota_with({}), 0);
}

}  // namespace
}  // namespace ptk::platform
