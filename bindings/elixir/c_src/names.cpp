#include "names.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <new>
#include <string_view>

#include "core/base/hash.hpp"

namespace ptk::nif {
namespace {

constexpr size_t most_slots_tried = 32;

struct NameKey {
    int32_t line;
    int32_t layer;
    std::string_view name;

    bool operator==(const NameKey&) const = default;
};

/// The name's bytes follow the entry in the same allocation, which is never freed.
struct Entry {
    NameKey key;
    uint32_t id;
};

constinit std::array<std::atomic<const Entry*>, 1 << 16> entries{};

size_t first_slot(const NameKey& key) {
    return hash_text(hash_word(hash_word(0, key.line), key.layer), key.name) % entries.size();
}

void remember_name(const NameKey& key, uint32_t id) {
    auto* memory = static_cast<char*>(std::malloc(sizeof(Entry) + key.name.size()));
    if (memory == nullptr) return;
    char* name = memory + sizeof(Entry);
    std::ranges::copy(key.name, name);
    const Entry* made = new (memory) Entry{{key.line, key.layer, {name, key.name.size()}}, id};
    for (size_t first = first_slot(key), i = first; i < first + most_slots_tried; ++i) {
        const Entry* found = nullptr;
        if (entries[i % entries.size()].compare_exchange_strong(found, made)) return;
        if (found->key == key) break;
    }
    std::free(memory);
}

}  // namespace

Term name_find(ErlNifEnv* env, int32_t line, const char* name, int32_t layer) {
    const NameKey key{line, layer, name};
    for (size_t first = first_slot(key), i = first; i < first + most_slots_tried; ++i) {
        const Entry* entry = entries[i % entries.size()].load(std::memory_order_acquire);
        if (entry == nullptr) break;
        if (entry->key == key) return encode(env, entry->id);
    }
    return nil(env);
}

uint32_t name_register(int32_t line, const char* name, int32_t layer) {
    if (line > int32_t{PERTOKEN_LINE_HOST}) return 0;
    const uint32_t id = line < 0 ? pertoken_count_register(name)
                                 : pertoken_site_register(static_cast<pertoken_line>(line), name, layer).id;
    remember_name({line, layer, name}, id);
    return id;
}

}  // namespace ptk::nif
