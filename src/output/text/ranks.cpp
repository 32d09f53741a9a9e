#include "output/text/ranks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/ranks.hpp"
#include "output/words/units.hpp"

namespace ptk {

std::string late_rank_text(const Report& report) {
    if (report.ranks.empty()) return "";
    const std::optional<LateRank> late = late_rank_of(report.ranks);
    if (!late) return "No rank was seen to wait for another.";
    const Totals& waits = late->waits;
    std::string text =
        fmt::format("The others wait most for rank {}: {} in all", late->rank, duration_text(waits.total_ns));
    if (late->others_comm_ns > 0) {
        text += fmt::format(", or {} of their comm", percent_text(static_cast<double>(waits.total_ns),
                                                                  static_cast<double>(late->others_comm_ns)));
    }
    if (waits.run_ns == waits.total_ns) return text + '.';
    return text +
           fmt::format(". Another {} of waiting is overlapped, so free.", duration_text(waits.run_ns - waits.total_ns));
}

std::string ranks_text(const Report& report, const Terminal& terminal) {
    if (report.ranks.empty()) return "";
    std::vector<Line> lines;
    for (const Line line : lines_by_rank) {
        const auto has_some = [line](const RankReport& rank) { return rank.lines[line] > rank.timed_wall_ns / 200; };
        if (line == Line::comm || std::ranges::any_of(report.ranks, has_some)) lines.push_back(line);
    }
    Rows rows{{"rank", "timed steps", "time"}};
    for (const Line line : lines) rows[0].emplace_back(name_of(line));
    rows[0].insert(rows[0].end(), {"waiting", "of comm", "mostly for"});
    for (const RankReport& rank : report.ranks) {
        std::vector<std::string>& row = rows.emplace_back();
        row = {std::to_string(rank.rank), std::to_string(rank.timed_steps), duration_text(rank.timed_wall_ns)};
        for (const Line line : lines) {
            row.push_back(percent_text(static_cast<double>(rank.lines[line]), static_cast<double>(rank.timed_wall_ns)));
        }
        int64_t wait_ns = 0;
        for (const auto& [other, totals] : rank.waits) wait_ns += totals.total_ns;
        if (wait_ns == 0) {
            row.resize(rows[0].size());
            continue;
        }
        const auto most =
            std::ranges::max_element(rank.waits, {}, [](const auto& wait) { return wait.second.total_ns; });
        row.insert(row.end(), {duration_text(wait_ns),
                               percent_text(static_cast<double>(wait_ns), static_cast<double>(rank.lines[Line::comm])),
                               fmt::format("rank {}", most->first)});
    }
    const std::string alignment = 'l' + std::string(rows[0].size() - 1, 'r');
    return terminal.wrapped(terminal.bold("ranks") + "        ", late_rank_text(report)) +
           headed_table(std::move(rows), alignment, 2, terminal);
}

}  // namespace ptk
