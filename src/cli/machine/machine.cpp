#include "cli/machine/machine.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#include <array>
#include <filesystem>
#include <fstream>

#include "analysis/findings/limit.hpp"
#include "analysis/findings/machine.hpp"
#include "analysis/findings/set_up.hpp"
#include "cli/machine/bandwidth.hpp"
#include "core/base/hash.hpp"
#include "core/platform/platform.hpp"

namespace ptk {
namespace {

namespace fs = std::filesystem;
using Facts = std::map<std::string, std::string>;

/// How long to wait before measuring again, if something else had the cores.
constexpr auto disturbed_lifetime = std::chrono::minutes{1};

#ifdef __APPLE__
std::string processor_name() {
    std::array<char, 256> name{};
    size_t size = name.size() - 1;
    sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0);
    return name.data();
}

std::string vector_instructions() {
    int has_it = 0;
    size_t size = sizeof has_it;
    sysctlbyname("hw.optional.arm.FEAT_DotProd", &has_it, &size, nullptr, 0);
    return has_it != 0 ? "dotprod" : "";
}
#else
/// Of the first processor.
std::string processor_field(std::string_view name) {
    std::ifstream cpuinfo{"/proc/cpuinfo"};
    for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
        const size_t colon = line.find(": ");
        if (line.starts_with(name) && colon != std::string::npos) return line.substr(colon + 2);
    }
    return "";
}

/// Of the extensions that change ggml's speed most, as ggml spells them.
std::string vector_instructions() {
    const std::string flags = ' ' + processor_field("flags") + processor_field("Features") + ' ';
    std::string list;
    for (const auto& [flag, name] : {std::pair{" avx2 ", "avx2"}, {" avx512f ", "avx512"}, {" asimddp ", "dotprod"}}) {
        if (flags.find(flag) != std::string::npos) list += (list.empty() ? "" : "+") + std::string{name};
    }
    return list;
}

std::string processor_name() { return processor_field("model name"); }
#endif

/// Empty if the user has no home. Machines that share one each get their own file.
fs::path cache_path(const Facts& machine) {
    fs::path folder = platform::environment("XDG_CACHE_HOME");
    if (!folder.is_absolute()) folder = fs::path{platform::environment("HOME")} / ".cache";
    uint64_t key = 0;
    for (const auto& [name, value] : machine) key = hash_text(key, value);
    return folder.is_absolute() ? folder / "pertoken" / fmt::format("memory-bandwidth-{:016x}", key) : fs::path{};
}

Bandwidth cached_bandwidth(const fs::path& path, unsigned cores, uint64_t memory_bytes) {
    std::error_code error;
    Bandwidth known;
    if (!(std::ifstream{path} >> known.bytes_per_second >> known.disturbed)) known = {};
    const bool fresh =
        !known.disturbed || fs::file_time_type::clock::now() < fs::last_write_time(path, error) + disturbed_lifetime;
    if (known.bytes_per_second != 0 && fresh) return known;

    Bandwidth measured = measure_bandwidth(cores, memory_bytes);
    if (measured.bytes_per_second == 0) return known;
    measured.bytes_per_second = std::max(measured.bytes_per_second, known.bytes_per_second);
    if (path.empty()) return measured;
    // Without a cache the next run only measures again, so a failure here is not worth a word.
    fs::create_directories(path.parent_path(), error);
    const fs::path draft = fmt::format("{}.{}", path.string(), getpid());
    std::ofstream{draft} << measured.bytes_per_second << ' ' << measured.disturbed << '\n';
    fs::rename(draft, path, error);
    return measured;
}

}  // namespace

Facts machine_facts(bool with_bandwidth) {
    const unsigned cores = platform::usable_cores();
    const auto memory_bytes = static_cast<uint64_t>(std::max(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), 0L));
    // The memory is rounded, since what the kernel keeps for itself differs from boot to boot.
    Facts facts{{"cores", std::to_string(cores)}, {"memory_gib", std::to_string((memory_bytes + (1 << 29)) >> 30)}};
    if (const std::string name = processor_name(); !name.empty()) facts["cpu"] = name;
    if (const unsigned fast = platform::performance_cores()) facts[performance_cores_fact] = std::to_string(fast);
    if (with_bandwidth) {
        const Bandwidth bandwidth = cached_bandwidth(cache_path(facts), cores, memory_bytes);
        const char* fact = bandwidth.disturbed ? disturbed_bandwidth_fact : memory_bandwidth_fact;
        if (bandwidth.bytes_per_second != 0) facts[fact] = std::to_string(bandwidth.bytes_per_second);
    }
    if (const std::string list = vector_instructions(); !list.empty()) facts[cpu_instructions_fact] = list;
    if (utsname system{}; uname(&system) == 0) {
        facts["system"] = fmt::format("{} {} {}", system.sysname, system.release, system.machine);
    }
    return facts;
}

}  // namespace ptk
