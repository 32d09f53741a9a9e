#include "runtime/segment/table.hpp"

#include <algorithm>

#include "core/base/atomics.hpp"
#include "core/base/hash.hpp"
#include "core/base/vec.hpp"
#include "runtime/segment/segment.hpp"

namespace ptk::runtime {
namespace {

/// An open-addressed index from identities to definitions.
struct Bucket {
    uint32_t hash;
    uint32_t offset_plus_one;
};

constinit Vec<std::byte> table;
constinit Vec<Bucket> buckets;
constinit size_t indexed = 0;

uint32_t hash_of(const DefinitionFields& fields, Identity identity) {
    uint64_t hash = index_of(fields.type);
    for (size_t i = 0; i < std::min(identity.numbers, fields.numbers.size()); ++i) {
        hash = hash_word(hash, static_cast<uint64_t>(fields.numbers[i]));
    }
    for (size_t i = 0; i < std::min(identity.texts, fields.texts.size()); ++i) {
        hash = hash_text(hash, truncated_text(fields.texts[i]));
    }
    return static_cast<uint32_t>(hash);
}

bool matches(const Definition& definition, const DefinitionFields& fields, Identity identity) {
    const size_t numbers = std::min(identity.numbers, fields.numbers.size());
    const size_t texts = std::min(identity.texts, fields.texts.size());
    if (definition.type() != fields.type || std::min(identity.numbers, definition.number_count()) != numbers ||
        std::min(identity.texts, definition.text_count()) != texts) {
        return false;
    }
    for (size_t i = 0; i < numbers; ++i) {
        if (definition.number(i) != fields.numbers[i]) return false;
    }
    for (size_t i = 0; i < texts; ++i) {
        if (definition.text(i) != truncated_text(fields.texts[i])) return false;
    }
    return true;
}

void insert(const Vec<Bucket>& into, Bucket bucket) {
    const size_t mask = into.size() - 1;
    size_t at = bucket.hash & mask;
    while (into[at].offset_plus_one != 0) at = (at + 1) & mask;
    into[at] = bucket;
}

bool make_room_in_index() {
    if (indexed * 2 < buckets.size()) return true;
    Vec<Bucket> grown;
    if (!grown.resize(std::max<size_t>(256, buckets.size() * 2))) return false;
    for (const Bucket bucket : buckets) {
        if (bucket.offset_plus_one != 0) insert(grown, bucket);
    }
    buckets.release();
    buckets = grown;
    return true;
}

}  // namespace

bool find_definition(const RegistryLock& /*lock*/, const DefinitionFields& fields, Identity identity,
                     Definition& found) {
    if (buckets.empty()) return false;
    const uint32_t hash = hash_of(fields, identity);
    const size_t mask = buckets.size() - 1;
    for (size_t at = hash & mask; buckets[at].offset_plus_one != 0; at = (at + 1) & mask) {
        if (buckets[at].hash == hash &&
            Definition::parse(table.span().subspan(buckets[at].offset_plus_one - 1), found) &&
            matches(found, fields, identity)) {
            return true;
        }
    }
    return false;
}

uint32_t intern(const RegistryLock& lock, const DefinitionFields& fields, uint32_t limit, Identity identity) {
    if (Definition found; find_definition(lock, fields, identity, found)) return found.id();
    const auto offset = static_cast<uint32_t>(table.size());
    const uint32_t id = define(lock, fields, make_room_in_index() ? limit : 0);
    if (id != 0) {
        insert(buckets, {hash_of(fields, identity), offset + 1});
        ++indexed;
    }
    return id;
}

uint32_t define(const RegistryLock& lock, const DefinitionFields& fields, uint32_t limit) {
    uint32_t& last = last_ids[index_of(fields.type)];
    if (last >= limit) {
        publish_table(lock);
        lose(Loss::table_full);
        return 0;
    }
    if (!restate(lock, fields, last + 1)) return 0;
    store_release(last, last + 1);
    return last;
}

bool restate(const RegistryLock& lock, const DefinitionFields& fields, uint32_t id) {
    const size_t offset = table.size();
    const size_t size = offset + encoded_size(fields);
    if (std::max(fields.numbers.size(), fields.texts.size()) > max_definition_fields || size > max_table_bytes ||
        !table.resize(size)) {
        lose(Loss::table_full);
        return false;
    }
    encode_definition(fields, id, table.data() + offset);
    publish_table(lock);
    for (const std::string_view text : fields.texts) {
        if (text.size() > max_text_bytes) lose(Loss::text_cut);
    }
    return true;
}

std::span<const std::byte> table_bytes(const RegistryLock& /*lock*/) { return table.span(); }

}  // namespace ptk::runtime
