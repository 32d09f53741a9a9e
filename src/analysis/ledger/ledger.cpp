#include "analysis/ledger/ledger.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

namespace ptk {
namespace {

constexpr auto place_bits = [] {
    std::array<uint64_t, line_count> bits{};
    for (const Line line : lines_by_rank) bits[index_of(line)] = bit_of(place_of(line));
    return bits;
}();

Line first_line_in(uint64_t places) { return lines_by_rank[static_cast<size_t>(std::countr_zero(places))]; }

int64_t time_within(const Event& event, const Window& window) {
    return std::max<int64_t>(0, std::min(event.end_ns, window.end_ns) - std::max(event.begin_ns, window.begin_ns));
}

}  // namespace

void LedgerBuilder::claim(Claim claim, const Window& window) {
    claim.begin_ns = std::max(claim.begin_ns, window.begin_ns);
    claim.end_ns = std::min(claim.end_ns, window.end_ns);
    if (claim.begin_ns >= claim.end_ns) return;
    claims_.push_back(claim);
}

/// On a thread, each instant is claimed by the span that began last of those that cover it.
void LedgerBuilder::claim_innermost(const Window& window) {
    std::sort(spans_.begin(), spans_.end(), [](const Claim& a, const Claim& b) {
        return std::tie(a.track, a.begin_ns, b.end_ns, a.event) < std::tie(b.track, b.begin_ns, a.end_ns, b.event);
    });
    int64_t reached_ns = 0;
    const auto advance_to = [&](int64_t until_ns) {
        while (!enclosing_.empty() && reached_ns < until_ns) {
            const Claim& inner = *enclosing_.back();
            const int64_t end_ns = std::min(inner.end_ns, until_ns);
            if (end_ns > reached_ns) {
                claim({reached_ns, end_ns, inner.event, inner.track, inner.line}, window);
                reached_ns = end_ns;
            }
            if (inner.end_ns <= reached_ns) enclosing_.pop_back();
        }
    };
    for (const Claim& span : spans_) {
        const bool same_thread = !enclosing_.empty() && enclosing_.back()->track == span.track;
        advance_to(same_thread ? span.begin_ns : INT64_MAX);
        reached_ns = span.begin_ns;
        enclosing_.push_back(&span);
    }
    advance_to(INT64_MAX);
    enclosing_.clear();
}

void LedgerBuilder::sweep_claims() {
    edges_.clear();
    edges_.reserve(2 * claims_.size());
    for (uint32_t i = 0; i < claims_.size(); ++i) {
        edges_.push_back({claims_[i].begin_ns, i, true});
        edges_.push_back({claims_[i].end_ns, i, false});
    }
    std::sort(edges_.begin(), edges_.end(),
              [](const Edge& a, const Edge& b) { return std::tie(a.at_ns, a.claim) < std::tie(b.at_ns, b.claim); });
    closed_.assign(claims_.size(), false);
    for (auto& claims : opened_) claims.clear();

    // A claim's share is how far its line's `earned` rose while it was open, so no instant visits every open claim.
    LineTimes earned{};
    LineTimes open{};
    uint64_t open_lines = 0;  // a bit for each place in lines_by_rank
    int64_t reached_ns = 0;
    for (const Edge& edge : edges_) {
        if (open_lines != 0 && edge.at_ns != reached_ns) {
            const int64_t length_ns = edge.at_ns - reached_ns;
            const size_t first = index_of(first_line_in(open_lines));
            ledger_.lines[first] += length_ns;
            for (uint64_t rest = open_lines & (open_lines - 1); rest != 0; rest &= rest - 1) {
                ledger_.hidden[first_line_in(rest)] += length_ns;
            }
            if (first != index_of(Line::gap)) {
                earned[first] += length_ns / open[first];
                while (closed_[opened_[first].back()]) opened_[first].pop_back();
                ledger_.shares[claims_[opened_[first].back()].event] += length_ns % open[first];
            }
        }
        reached_ns = edge.at_ns;
        const Claim& each = claims_[edge.claim];
        ledger_.shares[each.event] += edge.opens ? -earned[each.line] : earned[each.line];
        open[each.line] += edge.opens ? 1 : -1;
        const uint64_t bit = place_bits[index_of(each.line)];
        open_lines = open[each.line] != 0 ? open_lines | bit : open_lines & ~bit;
        closed_[edge.claim] = !edge.opens;
        if (edge.opens) opened_[index_of(each.line)].push_back(edge.claim);
    }
    // Ops that queue behind a running one are no work that was hidden.
    ledger_.hidden[Line::gap] = 0;
}

/// A span's share is its time less that of the spans inside it, which have come just before it.
bool LedgerBuilder::add_up_nested_spans(const Catalog& catalog, const Step& step, const Window& window) {
    const std::vector<Event>& events = step.events;
    if (events.empty() || catalog.tracks[events[0].track].is_device()) return false;
    outermost_.resize(events.size());
    size_t count = 0;
    LineTimes lines{};
    uint64_t seen_lines = bit_of(Line::host);
    for (uint32_t i = 0; i < events.size(); ++i) {
        const Event& event = events[i];
        const Line line = catalog.sites[event.site].line;
        seen_lines |= bit_of(line);
        if ((event.flags & Event::in_flight) != 0) continue;
        if (event.track != events[0].track) return false;
        if (event.begin_ns == event.end_ns) continue;
        int64_t share_ns = time_within(event, window);
        for (; count != 0 && events[outermost_[count - 1]].end_ns > event.begin_ns; --count) {
            const Event& inner = events[outermost_[count - 1]];
            const bool same = inner.begin_ns == event.begin_ns && inner.end_ns == event.end_ns;
            if (inner.begin_ns < event.begin_ns || inner.end_ns > event.end_ns || same) return false;
            share_ns -= time_within(inner, window);
        }
        outermost_[count++] = i;
        ledger_.shares[i] = share_ns;
        lines[line] += share_ns;
    }
    ledger_.lines = lines;
    ledger_.seen_lines = seen_lines;
    return true;
}

void LedgerBuilder::gather_claims(const Catalog& catalog, const Step& step, const Window& window) {
    uint64_t seen_lines = bit_of(Line::host);
    spans_.clear();
    claims_.clear();
    claims_.reserve(2 * step.events.size());

    Claim gap{no_time, no_time, 0, 0, Line::gap};
    for (uint32_t i = 0; i < step.events.size(); ++i) {
        const Event& event = step.events[i];
        const Line line = catalog.sites[event.site].line;
        seen_lines |= bit_of(line);
        if ((event.flags & Event::in_flight) != 0) continue;
        const Claim whole{event.begin_ns, event.end_ns, i, event.track, line};
        if (!catalog.tracks[event.track].is_device()) {
            spans_.push_back(whole);
            continue;
        }
        const int64_t submit_ns = event.detail != no_index ? step.details[event.detail].submit_ns : no_time;
        if (line == Line::op && submit_ns != no_time) {
            seen_lines |= bit_of(Line::gap);
            // Gaps are nobody's share, so those of ops that wait together can be one claim.
            if (gap.begin_ns <= submit_ns && submit_ns <= gap.end_ns) {
                gap.end_ns = std::max(gap.end_ns, event.begin_ns);
            } else {
                claim(std::exchange(gap, {submit_ns, event.begin_ns, i, event.track, Line::gap}), window);
            }
        }
        claim(whole, window);
    }
    claim(gap, window);
    ledger_.seen_lines = seen_lines;
    claim_innermost(window);
}

const Ledger& LedgerBuilder::build(const Catalog& catalog, const Step& step, const Window& window) {
    ledger_.lines = {};
    ledger_.hidden = {};
    ledger_.shares.assign(step.events.size(), 0);
    if (!add_up_nested_spans(catalog, step, window)) {
        std::fill(ledger_.shares.begin(), ledger_.shares.end(), 0);
        gather_claims(catalog, step, window);
        sweep_claims();
    }
    ledger_.lines[Line::host] +=
        window.wall_ns() - std::accumulate(ledger_.lines.begin(), ledger_.lines.end(), int64_t{0});
    return ledger_;
}

}  // namespace ptk
