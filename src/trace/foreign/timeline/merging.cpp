#include "trace/foreign/timeline/merging.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/base/hash.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"
#include "trace/foreign/json/decimal.hpp"
#include "trace/foreign/timeline/ordering.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {
namespace {

struct Extent {
    int64_t begin_ns = INT64_MAX;
    int64_t end_ns = 0;
    size_t spans = 0;
    uint64_t hash = 0;  ///< of the spans' times

    auto operator<=>(const Extent&) const = default;
};

Extent extent_of(Timeline& file) {
    Extent extent;
    for (const Spans* list : file.lists()) {
        for (const Span& span : *list) {
            extent = {std::min(extent.begin_ns, span.begin_ns), std::max(extent.end_ns, span.end_ns), extent.spans + 1,
                      extent.hash + hash_word(hash_word(1, span.begin_ns), span.end_ns)};
        }
    }
    return extent;
}

const std::string& path_of(const Timeline& file) { return file.ranks.front().path; }

bool states_rank(const Timeline& file) {
    return std::ranges::any_of(file.ranks, [](const Rank& rank) { return rank.number.has_value(); });
}

/// JAX saves each trace under two names, and vLLM saves one of its front end beside those of its ranks.
void leave_out_others(std::vector<Timeline>& files, std::vector<std::string>& notes) {
    const bool any_work = std::ranges::any_of(files, [](const Timeline& file) { return !file.work.empty(); });
    std::map<std::pair<Extent, std::optional<uint32_t>>, std::string> seen;
    std::vector<Timeline> kept;
    for (Timeline& file : files) {
        const std::string name = name_without_folders(path_of(file));
        const auto [first, is_new] = seen.try_emplace({extent_of(file), file.ranks.front().number}, name);
        if (!is_new) {
            notes.push_back(fmt::format("{} was left out, since it repeats {}.", name, first->second));
        } else if (any_work && file.work.empty() && !states_rank(file)) {
            notes.push_back(fmt::format("{} was left out, since it names no rank and has no device events.", name));
        } else {
            kept.push_back(std::move(file));
        }
    }
    files = std::move(kept);
}

/// Puts the files in the order of their ranks.
void number_files(std::vector<Timeline>& files, std::vector<std::string>& notes) {
    const auto is_one_stated_rank = [](const Timeline& file) { return file.ranks.size() == 1 && states_rank(file); };
    if (std::ranges::all_of(files, is_one_stated_rank)) {
        std::ranges::stable_sort(files, {}, [](const Timeline& file) { return file.ranks[0].number; });
        const auto twin =
            std::ranges::adjacent_find(files, {}, [](const Timeline& file) { return file.ranks[0].number; });
        if (twin == files.end()) return;
        throw Error(fmt::format("{} and {} are both rank {}, so they are not one run. Give one file for each rank",
                                path_of(twin[0]), path_of(twin[1]), twin->ranks[0].number.value_or(0)));
    }
    if (const auto stated = std::ranges::find_if(files, is_one_stated_rank); stated != files.end()) {
        throw Error(
            fmt::format("{} names its rank and {} does not, so they are not one run. Give one file for each rank",
                        path_of(*stated), path_of(*std::ranges::find_if_not(files, is_one_stated_rank))));
    }
    // By length first, so that rank-10 follows rank-9.
    std::ranges::sort(files, {}, [](const Timeline& file) { return std::tuple{path_of(file).size(), path_of(file)}; });
    uint32_t next = 0;
    for (Timeline& file : files) {
        if (!states_rank(file)) file.ranks[file.work.empty() ? 0 : file.rank_of(file.work.front())].number = 0;
        const uint32_t first = next;
        for (Rank& rank : file.ranks) {
            if (rank.number) next = std::max(next, (*rank.number += first) + 1);
        }
    }
    notes.emplace_back("The files do not name their ranks, which are numbered in the order of the files' names.");
}

/// What to add to each file's times to put them on one clock. `unix_offset_ns` is then that clock's.
std::vector<int64_t> align(std::vector<Timeline>& files, int64_t& unix_offset_ns) {
    unix_offset_ns = std::ranges::min_element(files, {}, &Timeline::unix_offset_ns)->unix_offset_ns;
    std::vector<int64_t> shifts;
    std::pair<int64_t, const Timeline*> last_begin{0, nullptr}, first_end{INT64_MAX, nullptr};
    for (Timeline& file : files) {
        const Extent extent = extent_of(file);
        int64_t shift_ns = 0;
        if (unix_offset_ns != no_time && (__builtin_sub_overflow(file.unix_offset_ns, unix_offset_ns, &shift_ns) ||
                                          shift_ns > max_decimal - extent.end_ns)) {
            throw Error(fmt::format("the clock of {} is a century from that of the other files", path_of(file)));
        }
        shifts.push_back(shift_ns);
        if (extent.spans == 0) continue;
        if (extent.begin_ns + shift_ns > last_begin.first) last_begin = {extent.begin_ns + shift_ns, &file};
        if (extent.end_ns + shift_ns < first_end.first) first_end = {extent.end_ns + shift_ns, &file};
    }
    if (last_begin.first > first_end.first && last_begin.second != nullptr && first_end.second != nullptr) {
        throw Error(
            fmt::format("{} ends before {} begins, so they are not ranks of one run. Give one of them, or "
                        "compare them with pertoken diff",
                        path_of(*first_end.second), path_of(*last_begin.second)));
    }
    return shifts;
}

void append(Timeline& all, Timeline file, int64_t shift_ns) {
    const auto ranks = static_cast<uint32_t>(all.ranks.size());
    for (size_t list = 0; list < all.lists().size(); ++list) {
        for (Spans& from = *file.lists()[list]; !from.empty(); from.pop_front()) {
            Span& span = all.lists()[list]->emplace_back(from.front());
            span.begin_ns += shift_ns;
            span.end_ns += shift_ns;
            span.label += all.labels.size();
            span.row += all.rows.size();
            if (span.shape != no_index) span.shape += all.shapes.size();
        }
    }
    const auto renumbered = [ranks](Row row) {
        row.rank += ranks;
        return row;
    };
    for (const Row& row : file.rows) all.rows.push_back(renumbered(row));
    for (const auto& [row, name] : file.process_names) all.process_names[renumbered(row)] = name;
    for (const auto& [row, name] : file.thread_names) all.thread_names[renumbered(row)] = name;
    std::ranges::move(file.labels, std::back_inserter(all.labels));
    std::ranges::move(file.shapes, std::back_inserter(all.shapes));
    std::ranges::move(file.ranks, std::back_inserter(all.ranks));
    for (const auto& [name, count] : file.losses) all.losses[name] += count;
    for (const std::string& note : file.notes) {
        if (std::ranges::count(all.notes, note) == 0) all.notes.push_back(note);
    }
    all.async_spans += file.async_spans;
    limits::ranks.check(all.ranks.size());
    limits::tracks.check(all.rows.size());
}

}  // namespace

Timeline merge(std::vector<Timeline> files) {
    if (files.size() == 1) return std::move(files.front());
    Timeline all;
    leave_out_others(files, all.notes);
    if (files.size() == 1) {
        std::ranges::move(all.notes, std::back_inserter(files.front().notes));
        return std::move(files.front());
    }
    number_files(files, all.notes);
    const std::vector<int64_t> shifts = align(files, all.unix_offset_ns);
    all.source = files.front().source;
    for (size_t i = 0; i < files.size(); ++i) append(all, std::move(files[i]), shifts[i]);
    for (Spans* list : all.lists()) sort_spans(all, *list);
    return all;
}

}  // namespace ptk::foreign
