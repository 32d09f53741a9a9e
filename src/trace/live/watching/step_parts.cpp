#include "trace/live/watching/step_parts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "trace/live/assembling/event_sets.hpp"

namespace ptk {
namespace {

/// A worker's own reader holds a part for up to ten seconds while a device owes it times.
constexpr int64_t longest_wait_for_parts_ns = 12'000'000'000;
constexpr size_t most_waiting_steps = 8192;

const Mark* find_mark(const Step& step, MarkKind kind) {
    const auto found = std::ranges::find(step.marks, kind, &Mark::kind);
    return found != step.marks.end() ? &*found : nullptr;
}

/// These describe the process that does the work, and so not a scheduler's.
bool is_of_process(const Mark& mark) {
    return mark.kind == MarkKind::usage || (mark.kind >= MarkKind::cpu_use && mark.kind <= MarkKind::cpu_limits);
}

}  // namespace

StepJoiner::StepJoiner(SharedCatalog& catalog, std::shared_ptr<PartBoard> board, Sink& next,
                       std::function<void()> hurry)
    : catalog_(catalog), board_(std::move(board)), next_(next), hurry_(std::move(hurry)) {
    if (board_) board_->members.insert(this);
}

StepJoiner::~StepJoiner() {
    if (!board_) return;
    board_->members.erase(this);
    // Its parts stay as long as the catalog that they refer to, which may be another member's too.
    const auto heir =
        std::ranges::find(board_->members, &catalog_, [](const StepJoiner* each) { return &each->catalog_; });
    for (auto& [key, part] : board_->parts) {
        if (part.source == this && heir != board_->members.end()) part.source = *heir;
    }
    std::erase_if(board_->parts, [this](const auto& entry) { return entry.second.source == this; });
    if (heir != board_->members.end()) return;
    for (StepJoiner* member : board_->members) member->translations_.erase(&catalog_);
}

void StepJoiner::on_step(const Catalog& catalog, const Step& step) {
    if (const Mark* part = board_ ? find_mark(step, MarkKind::step_is_part) : nullptr) {
        if (board_->parts.size() == most_waiting_steps) {
            ++unclaimed_;
            return;
        }
        board_->parts.emplace(part->values[0], PartBoard::Part{this, part->values[1], step});
    } else if (!held_.empty() || (board_ && find_mark(step, MarkKind::step_has_parts) != nullptr)) {
        held_.push_back(step);
    } else {
        next_.on_step(catalog, step);
    }
}

uint32_t StepJoiner::own_site(const PartBoard::Part& part, uint32_t site) {
    const Catalog& theirs = part.source->catalog_;
    if (site == no_index || &theirs == &catalog_) return site;
    std::vector<uint32_t>& sites = translations_[&theirs].sites;
    if (site >= sites.size()) sites.resize(site + 1, no_index);
    if (sites[site] == no_index) sites[site] = catalog_.site_index(theirs.sites[site]);
    return sites[site];
}

uint32_t StepJoiner::own_track(const PartBoard::Part& part, uint32_t track) {
    if (track == no_index) return track;
    const Catalog& theirs = part.source->catalog_;
    Translation& known = translations_[&theirs];
    if (track >= known.tracks.size()) known.tracks.resize(track + 1, no_index);
    if (known.tracks[track] != no_index) return known.tracks[track];
    Track copy = theirs.tracks[track];
    if (&theirs != &catalog_) {
        if (known.process == no_index) {
            known.process = static_cast<uint32_t>(catalog_.processes.size());
            catalog_.processes.push_back({theirs.processes[copy.process].pid, theirs.processes[copy.process].program});
        }
        copy.process = known.process;
    }
    copy.name = fmt::format("rank {}{}{}", part.rank, copy.name.empty() ? "" : ", ", copy.name);
    catalog_.tracks.push_back(std::move(copy));
    return known.tracks[track] = static_cast<uint32_t>(catalog_.tracks.size() - 1);
}

void StepJoiner::add_part(Step& step, const PartBoard::Part& part) {
    const size_t first_detail = step.details.size();
    const auto first_shape = static_cast<uint32_t>(step.shapes.size());
    step.shapes.insert(step.shapes.end(), part.step.shapes.begin(), part.step.shapes.end());
    for (EventDetail detail : part.step.details) {
        detail.launch_track = own_track(part, detail.launch_track);
        step.details.push_back(detail);
    }
    for (Event event : part.step.events) {
        event.site = own_site(part, event.site);
        event.track = own_track(part, event.track);
        if (event.shape != no_index) event.shape += first_shape;
        if (event.detail != no_index) event.detail += static_cast<uint32_t>(first_detail);
        step.events.push_back(event);
    }
    if (part.rank == 0) std::erase_if(step.marks, is_of_process);
    for (Mark mark : part.step.marks) {
        mark.site = own_site(part, mark.site);
        if (mark.kind != MarkKind::step_is_part && (part.rank == 0 || !is_of_process(mark))) step.marks.push_back(mark);
    }
    for (const CountValue& count : part.step.counts) {
        const std::string name = part.source->catalog_.counts[count.count];
        raise_count(step.counts, {catalog_.count_index(name), count.value});
    }
    step.incomplete |= part.step.incomplete;
    // Under --every, the scheduler and its workers skip different steps, and only the workers have ops.
    step.sampled_out = part.step.sampled_out;
}

void StepJoiner::deliver(int64_t now_ns) {
    if (!board_) return;
    for (; !held_.empty(); held_.pop_front()) {
        Step& step = held_.front();
        if (const Mark* mark = find_mark(step, MarkKind::step_has_parts)) {
            const int64_t key = mark->values[0];
            const size_t found = board_->parts.count(key);
            const auto stated = static_cast<size_t>(mark->values[1]);
            const bool lacks_some = found < (has_waited_in_vain_ ? std::min(stated, most_parts_) : stated);
            const bool is_overdue =
                now_ns - longest_wait_for_parts_ns > step.end_ns || held_.size() > most_waiting_steps;
            if (lacks_some && !is_overdue) break;
            has_waited_in_vain_ |= lacks_some;
            step.incomplete |= found < most_parts_;
            most_parts_ = std::max(most_parts_, found);
            std::erase_if(step.marks, [](const Mark& each) { return each.kind == MarkKind::step_has_parts; });
            const auto [first, last] = board_->parts.equal_range(key);
            for (auto entry = first; entry != last; ++entry) add_part(step, entry->second);
            board_->parts.erase(first, last);
        }
        next_.on_step(catalog_, step);
    }
    unclaimed_ += std::erase_if(board_->parts, [&](const auto& entry) {
        return now_ns != INT64_MAX && entry.second.source == this &&
               now_ns - 2 * longest_wait_for_parts_ns > entry.second.step.end_ns;
    });
}

void StepJoiner::finish() {
    if (held_.empty()) return;
    for (StepJoiner* member : board_->members) {
        if (member != this) member->hurry_();
    }
    deliver(INT64_MAX);
}

}  // namespace ptk
