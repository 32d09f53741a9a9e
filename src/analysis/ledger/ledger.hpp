// The ledger: every nanosecond of a step's window, given to exactly one line. docs/report.md has the definition.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "analysis/ledger/window.hpp"
#include "trace/model.hpp"

namespace ptk {

/// Nanoseconds by line.
struct LineTimes : std::array<int64_t, line_count> {
    using array::operator[];
    int64_t& operator[](Line line) { return (*this)[index_of(line)]; }
    int64_t operator[](Line line) const { return (*this)[index_of(line)]; }

    LineTimes& operator+=(const LineTimes& other) {
        for (size_t i = 0; i < line_count; ++i) (*this)[i] += other[i];
        return *this;
    }
};

struct Ledger {
    /// They sum to the window.
    LineTimes lines{};
    /// Time during which a line applied but an earlier one took the instant. It cost the token nothing.
    LineTimes hidden{};
    /// For each of the step's events, its part of its line. Events that overlap on a line share the instant evenly.
    std::vector<int64_t> shares;
    /// The lines (by bit_of) that the step's events give evidence of.
    uint64_t seen_lines = 0;
};

/// It keeps its working memory from step to step, and nothing else.
class LedgerBuilder {
public:
    /// The result lasts until the next call.
    const Ledger& build(const Catalog& catalog, const Step& step, const Window& window);

private:
    /// A stretch during which a line applies, because of an event.
    struct Claim {
        int64_t begin_ns;
        int64_t end_ns;
        uint32_t event;
        uint32_t track;
        Line line;
    };
    struct Edge {
        int64_t at_ns;
        uint32_t claim;
        bool opens;
    };

    /// The quick way, for one thread's spans that nest and are in the order in which they ended. False for any others.
    bool add_up_nested_spans(const Catalog& catalog, const Step& step, const Window& window);

    void gather_claims(const Catalog& catalog, const Step& step, const Window& window);
    void claim(Claim claim, const Window& window);
    void claim_innermost(const Window& window);
    void sweep_claims();

    Ledger ledger_;
    std::vector<uint32_t> outermost_;
    std::vector<Claim> spans_;
    std::vector<const Claim*> enclosing_;
    std::vector<Claim> claims_;
    std::vector<Edge> edges_;
    std::vector<bool> closed_;
    std::array<std::vector<uint32_t>, line_count> opened_;
};

}  // namespace ptk
