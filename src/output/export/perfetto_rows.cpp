#include "output/export/perfetto_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

namespace ptk::perfetto {
namespace {

/// Only this many rows are searched for room. Further rows hold one slice at a time and are kept in a heap, so that
/// many overlaps do not take quadratic time.
constexpr size_t most_searched_rows = 256;

}  // namespace

Rows::Rows(Packets& packets, Uuid first, Uuid parent, std::string name, bool nests)
    : packets_(&packets), parent_(parent), name_(std::move(name)), nests_(nests), rows_{{first}} {}

void Rows::end_until(Row& row, int64_t until_ns) {
    for (; !row.ends_ns.empty() && row.ends_ns.back() <= until_ns; row.ends_ns.pop_back()) {
        row.reached_ns = row.ends_ns.back();
        packets_->end(row.track, row.reached_ns);
    }
}

Rows::Row& Rows::row_for(int64_t begin_ns, int64_t end_ns) {
    for (Row& row : std::span{rows_}.first(std::min(rows_.size(), most_searched_rows))) {
        if (begin_ns < row.reached_ns) continue;
        end_until(row, begin_ns);
        if (row.ends_ns.empty() || (nests_ && end_ns <= row.ends_ns.back())) return row;
    }
    size_t index = rows_.size();
    if (!later_rows_.empty() && later_rows_.top().first <= begin_ns) {
        index = later_rows_.top().second;
        later_rows_.pop();
        end_until(rows_[index], begin_ns);
    } else {
        rows_.push_back({packets_->add_track(parent_, fmt::format("{} ({})", name_, index + 1))});
    }
    if (index >= most_searched_rows) later_rows_.emplace(end_ns, index);
    return rows_[index];
}

void Rows::add(int64_t begin_ns, int64_t end_ns, const Content& content) {
    Row& row = row_for(begin_ns, end_ns);
    packets_->begin(row.track, begin_ns, content);
    row.reached_ns = begin_ns;
    row.ends_ns.push_back(end_ns);
}

void Rows::finish() {
    for (Row& row : rows_) end_until(row, INT64_MAX);
}

}  // namespace ptk::perfetto
