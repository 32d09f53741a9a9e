// What B and E events say, kept until they are paired: a span's arguments may be on either.
#pragma once

#include <cstdint>
#include <vector>

#include "trace/foreign/json/json_fields.hpp"
#include "trace/foreign/timeline/interner.hpp"

namespace ptk::foreign {

/// Whether the event has any arguments that describe device work, a node or a step.
bool has_arguments(const JsonEvent& event);

class EdgeFields {
public:
    explicit EdgeFields(NameTally& tally) : known_(limits::names, tally) {}

    /// Events that say the same get the same number.
    uint32_t keep(const JsonEvent& event);
    /// The begin, with the end's arguments in place of its own. It has no times and no id.
    JsonEvent merged(uint32_t begin, uint32_t end) const;

private:
    Interner<12> known_;
    std::vector<const Interner<12>::Key*> kept_;
};

}  // namespace ptk::foreign
