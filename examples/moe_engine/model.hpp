// The model's shape and its file: matrices of signed bytes, row by row. The resident ones come first, then the experts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace moe {

inline constexpr uint32_t width = 256;
inline constexpr uint32_t head_size = 64;
inline constexpr uint32_t hidden = 768;
inline constexpr uint32_t vocabulary = 8192;
inline constexpr uint32_t max_context = 4096;
/// Layer 0 is dense: its experts are resident and always used. The others stream theirs.
inline constexpr uint32_t layers = 4;
inline constexpr uint32_t experts = 16;
inline constexpr uint32_t experts_used = 2;

// Sizes and offsets, in bytes. All are multiples of a disk block, as direct reads need.
inline constexpr size_t gate_up_bytes = size_t{2} * hidden * width;
inline constexpr size_t expert_bytes = gate_up_bytes + size_t{width} * hidden;
inline constexpr size_t qkv_bytes = size_t{3} * width * width;
inline constexpr size_t attention_bytes = qkv_bytes + size_t{width} * width;
inline constexpr size_t layer_bytes = attention_bytes + size_t{experts} * width;

inline constexpr size_t embeddings_at = 0;
inline constexpr size_t output_at = size_t{vocabulary} * width;
inline constexpr size_t dense_at = 2 * output_at;
constexpr size_t attention_at(uint32_t layer) { return dense_at + experts_used * expert_bytes + layer * layer_bytes; }
constexpr size_t router_at(uint32_t layer) { return attention_at(layer) + attention_bytes; }
inline constexpr size_t resident_bytes = attention_at(layers);
constexpr size_t expert_at(uint32_t layer, uint32_t expert) {
    return resident_bytes + ((layer - 1) * experts + expert) * expert_bytes;
}
inline constexpr size_t file_bytes = expert_at(layers, 0);

class ModelFile {
public:
    /// Writes random weights there first if there is no such file. Throws if it cannot be used.
    explicit ModelFile(const std::string& path);
    ModelFile(const ModelFile&) = delete;
    ModelFile& operator=(const ModelFile&) = delete;
    ~ModelFile();

    /// From any thread. Returns the bytes that it got, or -1.
    int64_t read(size_t offset, std::span<std::byte> out) const;
    /// Whether reads go past the page cache, as they would for a model larger than memory.
    bool is_direct() const { return direct_; }

private:
    int fd_ = -1;
    bool direct_ = false;
};

}  // namespace moe
