#include "cli/run/macos_refusal.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace ptk {
namespace {

class MachFile {
public:
    explicit MachFile(const std::string& path) : file_(path, std::ios::binary) {}

    /// The start of its code signature, which is big-endian. Empty if it has none.
    std::string signature() {
        const uint64_t image = arm_image();
        constexpr uint32_t magic = 0xfeedfacf;
        constexpr uint32_t signature_command = 0x1d;
        constexpr uint32_t most_commands = 4096;
        if (little(image) != magic) return "";
        uint64_t command = image + 32;
        for (uint32_t left = std::min(little(image + 16), most_commands); left != 0; --left) {
            if (little(command) == signature_command) {
                signature_ = image + little(command + 8);
                return bytes(signature_, std::min<uint32_t>(little(command + 12), 16 << 20));
            }
            command += little(command + 4);
        }
        return "";
    }

    /// Those of the code directory, which is the first part of a signature.
    uint32_t signing_flags() { return big(signature_ + big(signature_ + 16) + 12); }

private:
    uint64_t arm_image() {
        constexpr uint32_t universal_magic = 0xcafebabe;
        constexpr uint32_t arm64 = 0x0100000c;
        for (uint64_t i = 0; big(0) == universal_magic && i < std::min(big(4), 8U); ++i) {
            if (big(8 + 20 * i) == arm64) return big(8 + 20 * i + 8);
        }
        return 0;
    }
    /// With zeros past the end.
    std::string bytes(uint64_t offset, size_t count) {
        std::string read(count, '\0');
        file_.clear();
        file_.seekg(static_cast<std::streamoff>(offset)).read(read.data(), static_cast<std::streamsize>(count));
        return read;
    }
    uint32_t big(uint64_t offset) {
        uint32_t value = 0;
        for (const char byte : bytes(offset, 4)) value = value << 8 | static_cast<uint8_t>(byte);
        return value;
    }
    uint32_t little(uint64_t offset) { return __builtin_bswap32(big(offset)); }

    std::ifstream file_;
    uint64_t signature_ = 0;
};

bool is_hardened(const std::string& path) {
    constexpr uint32_t restricted = 0x800;
    constexpr uint32_t hardened_runtime = 0x10000;
    MachFile file{path};
    const std::string signature = file.signature();
    if (signature.empty()) return false;
    const uint32_t flags = file.signing_flags();
    const bool is_allowed =
        signature.find("com.apple.security.cs.allow-dyld-environment-variables") != std::string::npos &&
        signature.find("com.apple.security.cs.disable-library-validation") != std::string::npos;
    return (flags & restricted) != 0 || ((flags & hardened_runtime) != 0 && !is_allowed);
}

bool is_protected(std::string_view path) {
    constexpr auto folders =
        std::to_array<std::string_view>({"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/System/"});
    return std::ranges::any_of(folders, [path](std::string_view folder) { return path.starts_with(folder); });
}

/// "" for a file that is no script.
std::string interpreter_of(const std::string& path) {
    std::array<char, 512> line{};
    std::ifstream{path}.getline(line.data(), line.size());
    std::string interpreter;
    if (line[0] == '#' && line[1] == '!') std::istringstream{line.data() + 2} >> interpreter;
    return interpreter;
}

}  // namespace

std::string macos_refusal(const std::string& path) {
    const std::string interpreter = interpreter_of(path);
    const std::string& started = interpreter.empty() ? path : interpreter;
    const std::string name = std::filesystem::path{started}.filename();
    if (is_protected(started)) {
        return name +
               " is a program of macOS itself, which drops DYLD_INSERT_LIBRARIES for all that it starts, so the "
               "native probes were not loaded. Put pertoken run directly before the engine, or before a Python "
               "from Homebrew or python.org.";
    }
    if (!is_hardened(started)) return "";
    return name +
           " is signed with the hardened runtime, so macOS loads no native probe into it. Use a build from "
           "Homebrew, or one of your own.";
}

}  // namespace ptk
