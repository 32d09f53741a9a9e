#include "model.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

namespace moe {
namespace {

void write_random_weights(const std::string& path) {
    std::mt19937_64 random{1};  // the same model every time
    std::vector<uint64_t> words(file_bytes / sizeof(uint64_t));
    std::ranges::generate(words, std::ref(random));
    std::ofstream file{path, std::ios::binary};
    if (!file.write(reinterpret_cast<const char*>(words.data()), file_bytes).flush()) {
        throw std::runtime_error("cannot write " + path + ": " + std::strerror(errno));
    }
}

}  // namespace

ModelFile::ModelFile(const std::string& path) {
    if (!std::filesystem::exists(path)) write_random_weights(path);
    if (std::filesystem::file_size(path) != file_bytes) {
        throw std::runtime_error(path + " is not this engine's model. Name a new file, and it will be written");
    }
#ifdef O_DIRECT
    fd_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECT);
    direct_ = fd_ >= 0;
#endif
    if (fd_ < 0) fd_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd_ < 0) throw std::runtime_error("cannot open " + path + ": " + std::strerror(errno));
}

ModelFile::~ModelFile() { close(fd_); }

int64_t ModelFile::read(size_t offset, std::span<std::byte> out) const {
    // A direct read needs aligned, ordinary memory, which a device's mapped memory need not be.
    struct alignas(4096) Staging : std::array<std::byte, expert_bytes> {};
    thread_local const auto staging = std::make_unique<Staging>();
    size_t done = 0;
    while (done < out.size()) {
        const size_t wanted = std::min(out.size() - done, staging->size());
        const ssize_t got = pread(fd_, staging->data(), wanted, static_cast<off_t>(offset + done));
        if (got < 0) return -1;
        if (got == 0) break;
        std::memcpy(out.data() + done, staging->data(), static_cast<size_t>(got));
        done += static_cast<size_t>(got);
    }
    return static_cast<int64_t>(done);
}

}  // namespace moe
