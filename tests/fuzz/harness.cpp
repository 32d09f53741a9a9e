#include "fuzz/harness.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "support/scratch_folder.hpp"
#include "trace/file.hpp"

namespace ptk::fuzz {

void require(bool holds, std::string_view what, std::string_view shown) {
    if (holds) return;
    std::fwrite(shown.data(), 1, shown.size(), stderr);
    std::fprintf(stderr, "\nBroken invariant: %s\n", std::string{what}.c_str());
    std::abort();
}

std::string scratch_file(const std::string& name, std::string_view bytes) {
    static const ScratchFolder folder;
    // Some file systems flush a file that is truncated and written again.
    unlink((folder / name).c_str());
    File::replace(folder / name).write(bytes);
    return folder / name;
}

std::string content_of(const std::string& path) {
    File file = File::open_to_read(path);
    return std::string{file.peek(file.size().value_or(0))};
}

}  // namespace ptk::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
    constexpr std::string_view flag = "--seeds=";
    if (*count != 2 || !std::string_view{(*arguments)[1]}.starts_with(flag)) return 0;
    const std::string folder = (*arguments)[1] + flag.size();
    int number = 0;
    for (const std::string& seed : ptk::fuzz::seeds()) {
        // Every output, and the two that vary most with each other choice.
        for (const int choices : {0, 1, 2, 3, 4, 5, 6, 7, 8, 17, 25, 32, 33, 64, 129}) {
            ptk::File::replace(folder + "/seed-" + std::to_string(++number)).write(seed + static_cast<char>(choices));
        }
    }
    std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size != 0) ptk::fuzz::read({reinterpret_cast<const char*>(data), size - 1}, {data[size - 1]});
    return 0;
}
// NOLINTEND(readability-identifier-naming)
