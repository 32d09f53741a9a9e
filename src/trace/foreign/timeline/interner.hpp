// Numbers the distinct tuples of strings that it is shown. It runs once or more for every event of a trace.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/hash.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {

template <size_t size>
class Interner {
public:
    using Key = std::array<std::string_view, size>;

    Interner(const InputLimit& limit, NameTally& tally) : limit_(limit), tally_(tally) {}

    /// The value for `key`, which comes from `make()` the first time that the key is seen. Throws PastLimit.
    template <class Make>
    uint32_t get(const Key& key, Make make) {
        if (last_ != nullptr && last_->first == key) return last_->second;
        auto found = known_.find(key);
        if (found == known_.end()) {
            limit_.check(known_.size() + 1);
            Key kept;
            std::ranges::transform(key, kept.begin(), [&](std::string_view part) -> std::string_view {
                return part.empty() ? std::string_view{} : texts_.emplace_back(tally_.add(part));
            });
            found = known_.emplace(kept, make()).first;
        }
        last_ = &*found;
        return found->second;
    }

    /// Numbers the distinct keys from zero, in the order in which they are first seen.
    uint32_t number(const Key& key) {
        return get(key, [&] { return known_.size(); });
    }

    /// The interner's copy of the key that was last looked up. It lasts as long as the interner.
    const Key& last_key() const { return last_->first; }

private:
    struct Hash {
        size_t operator()(const Key& key) const {
            uint64_t hash = 0;
            for (const std::string_view part : key) hash = part.empty() ? hash : hash_text(hash, part);
            return hash;
        }
    };

    InputLimit limit_;
    NameTally& tally_;
    std::deque<std::string> texts_;
    std::unordered_map<Key, uint32_t, Hash> known_;
    const std::pair<const Key, uint32_t>* last_ = nullptr;
};

}  // namespace ptk::foreign
