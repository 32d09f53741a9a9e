#include "ggml/graph/model_file.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "common/program.hpp"
#include "core/platform/cpus.hpp"
#include "ggml/graph/gguf_name.hpp"

namespace ptk::ggml {
namespace {

/// A chat template or a licence may come before the name.
constexpr size_t metadata_bytes = size_t{256} * 1024;

bool add_name_in(const char* path, Text& name) {
    // To read a pipe would take the program's input.
    if (struct stat file{}; stat(path, &file) != 0 || !S_ISREG(file.st_mode)) return false;
    Vec<char> start;
    if (start.resize(metadata_bytes)) read_gguf_name(platform::read_small_file(path, start.span()), name);
    start.release();
    return !name.view().empty();
}

/// Each line of the list is "BEGIN-END ... PATH", and only the path has a slash.
bool add_name_mapped_at(const void* data, Text& name) {
    std::FILE* mappings = std::fopen("/proc/self/maps", "re");
    if (mappings == nullptr) return false;
    const auto address = reinterpret_cast<uintptr_t>(data);
    char* line = nullptr;
    char* path = nullptr;
    for (size_t room = 0; path == nullptr && getline(&line, &room, mappings) > 0;) {
        char* rest = nullptr;
        const bool begins_before = std::strtoull(line, &rest, 16) <= address;
        if (begins_before && address < std::strtoull(rest + 1, nullptr, 16)) path = std::strchr(line, '/');
    }
    std::fclose(mappings);
    if (path != nullptr) path[std::strcspn(path, "\n")] = '\0';
    const bool found = path != nullptr && add_name_in(path, name);
    std::free(line);
    return found;
}

}  // namespace

void add_model_name(const Tensor& weight, Text& name) {
    const Undisturbed undisturbed;
    if (add_name_mapped_at(weight.data, name)) return;
    for (const char* argument : probe::program_arguments()) {
        if (argument == nullptr) continue;
        const char* equals = argument[0] == '-' ? std::strchr(argument, '=') : nullptr;
        if (add_name_in(equals != nullptr ? equals + 1 : argument, name)) return;
    }
}

}  // namespace ptk::ggml
