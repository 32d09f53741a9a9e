#include "analysis/ledger.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

namespace ptk {
namespace {

/// Spans arrive nearly in order: only the few that enclose others are out of place.
template <class Item, class Before>
void sort_nearly_sorted(std::vector<Item>& items, Before before) {
    size_t moves_left = items.size() * 8;
    for (auto item = items.begin(); item != items.end(); ++item) {
        if (item == items.begin() || !before(*item, *(item - 1))) continue;
        const auto place = std::upper_bound(items.begin(), item, *item, before);
        const auto moves = static_cast<size_t>(item - place);
        if (moves > moves_left) return std::sort(items.begin(), items.end(), before);
        moves_left -= moves;
        const Item moved = *item;
        std::move_backward(place, item, item + 1);
        *place = moved;
    }
}

}  // namespace

void LedgerBuilder::claim(Claim claim, const Window& window) {
    claim.begin_ns = std::max(claim.begin_ns, window.begin_ns);
    claim.end_ns = std::min(claim.end_ns, window.end_ns);
    if (claim.begin_ns >= claim.end_ns) return;
    disjoint_ = disjoint_ && (claims_.empty() || claims_.back().end_ns <= claim.begin_ns);
    claims_.push_back(claim);
}

/// On a thread, each instant is claimed by the span that began last of those that cover it.
void LedgerBuilder::claim_innermost(const Window& window) {
    sort_nearly_sorted(spans_, [](const Claim& a, const Claim& b) {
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

void LedgerBuilder::add_up_disjoint_claims() {
    for (const Claim& each : claims_) {
        ledger_.lines[each.line] += each.end_ns - each.begin_ns;
        ledger_.shares[each.event] += each.end_ns - each.begin_ns;
    }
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
    uint64_t open_lines = 0;
    int64_t reached_ns = 0;
    for (const Edge& edge : edges_) {
        if (open_lines != 0 && edge.at_ns != reached_ns) {
            const int64_t length_ns = edge.at_ns - reached_ns;
            const auto first = static_cast<size_t>(std::countr_zero(open_lines));
            ledger_.lines[first] += length_ns;
            for (uint64_t rest = open_lines & (open_lines - 1); rest != 0; rest &= rest - 1) {
                ledger_.hidden[static_cast<size_t>(std::countr_zero(rest))] += length_ns;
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
        open_lines = open[each.line] != 0 ? open_lines | bit_of(each.line) : open_lines & ~bit_of(each.line);
        closed_[edge.claim] = !edge.opens;
        if (edge.opens) opened_[index_of(each.line)].push_back(edge.claim);
    }
    // Ops that queue behind a running one are no work that was hidden.
    ledger_.hidden[Line::gap] = 0;
}

const Ledger& LedgerBuilder::build(const Catalog& catalog, const Step& step, const Window& window) {
    ledger_.lines = {};
    ledger_.hidden = {};
    ledger_.shares.assign(step.events.size(), 0);
    uint64_t seen_lines = bit_of(Line::host);
    spans_.clear();
    claims_.clear();
    claims_.reserve(2 * step.events.size());
    disjoint_ = true;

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
            disjoint_ = false;
        }
        claim(whole, window);
    }
    claim(gap, window);
    ledger_.seen_lines = seen_lines;
    claim_innermost(window);
    if (disjoint_) {
        add_up_disjoint_claims();
    } else {
        sweep_claims();
    }
    ledger_.lines[Line::host] +=
        window.wall_ns() - std::accumulate(ledger_.lines.begin(), ledger_.lines.end(), int64_t{0});
    return ledger_;
}

}  // namespace ptk
