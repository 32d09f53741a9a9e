// Builds the catalog of a .ptk file from its messages, and turns the file's lines and counts into this release's.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trace/limits.hpp"
#include "trace/model.hpp"
#include "trace/recording/coding.hpp"
#include "trace/recording/format.hpp"

namespace ptk::recording {

class CatalogDecoder {
public:
    /// False if it is or names something that this release does not know. It throws Malformed or PastLimit, and the
    /// catalog then stays as it was.
    bool read(Message kind, Decoder& in);

    const Catalog& catalog() const { return catalog_; }
    /// The index in the catalog of the file's count. Throws Malformed.
    uint32_t count(uint32_t stored) const { return counts_[checked(stored, counts_.size())]; }

private:
    void read_line(Decoder& in);
    void read_count(Decoder& in);
    void read_process(Decoder& in);
    bool read_lane(Decoder& in);
    void read_track(Decoder& in);
    bool read_site(Decoder& in);

    Catalog catalog_;
    std::vector<std::optional<Line>> lines_;  ///< by the file's index
    std::vector<uint32_t> counts_;            ///< likewise
    std::set<std::string> devices_;
    NameTally names_;
    size_t settings_ = 0;
};

}  // namespace ptk::recording
