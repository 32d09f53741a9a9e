// read_macho refusal FILE: why macOS would load no probe into it.
// read_macho imports FILE: lays it out in memory as dyld would, and prints each import's address and name.
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "cli/run/macos_refusal.hpp"
#include "common/macho_imports.hpp"

int main(int argc, char** argv) {
    using namespace ptk::probe::macho;
    if (argc != 3) return 2;
    if (std::string_view{argv[1]} == "refusal") {
        std::cout << ptk::macos_refusal(argv[2]);
        return 0;
    }
    std::ifstream stream{argv[2], std::ios::binary};
    const std::vector<char> file{std::istreambuf_iterator<char>{stream}, {}};
    std::vector<char> memory;
    for_each_command(*reinterpret_cast<const Header*>(file.data()), [&](const Command& command) {
        if (command.kind != Command::segment) return;
        const auto& segment = static_cast<const Segment&>(command);
        memory.resize(segment.address + segment.memory_bytes);
        std::memcpy(&memory[segment.address], &file[segment.offset], segment.file_bytes);
    });
    const auto slide = reinterpret_cast<uintptr_t>(memory.data());
    for_each_import(*reinterpret_cast<const Header*>(memory.data()), slide, [slide](const Import& import) {
        std::cout << reinterpret_cast<uintptr_t>(import.pointer) - slide << ' ' << import.symbol << '\n';
    });
}
