#include "core/metrics/metric_set.hpp"

#include <algorithm>
#include <compare>

#include "core/base/hash.hpp"

namespace ptk {
namespace {

/// Series that are equal here can be added up.
std::strong_ordering compare(const Series& a, const Series& b) {
    const Family& x = *a.family;
    const Family& y = *b.family;
    if (&x != &y) {
        if (const auto order = x.name <=> y.name; order != 0) return order;
        if (const auto order = x.kind <=> y.kind; order != 0) return order;
        if (const auto order = x.unit <=> y.unit; order != 0) return order;
        const auto order =
            std::lexicographical_compare_three_way(x.bounds.begin(), x.bounds.end(), y.bounds.begin(), y.bounds.end());
        if (order != 0) return order;
    }
    return a.label_text <=> b.label_text;
}

}  // namespace

bool is_label_name(std::string_view name, MetricKind kind) {
    const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
    const auto is_allowed = [&](char c) { return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); };
    return !name.empty() && !is_digit(name[0]) && !name.starts_with("__") && std::ranges::all_of(name, is_allowed) &&
           (kind != MetricKind::histogram || name != "le");
}

uint64_t label_bit(std::string_view name) { return uint64_t{1} << hash_text(0, name) % 64; }

MetricSet::~MetricSet() {
    for (const Series& series : series_) {
        if (series.histogram != nullptr) series.histogram->release();
    }
    series_.release();
    sorted_.release();
    decisions_.release();
    reads_.release();
}

const Family* MetricSet::add_family(const Family& family) {
    const Family copy{.name = arena_.copy(family.name),
                      .kind = family.kind,
                      .help = arena_.copy(family.help),
                      .unit = arena_.copy(family.unit),
                      .bounds = arena_.copy(family.bounds),
                      .is_maximum = family.is_maximum,
                      .hash = hash_text(hash_text(index_of(family.kind), family.name), family.unit)};
    return arena_.copy(std::span{&copy, 1}).data();
}

Series* MetricSet::add_series(const Family* family, std::span<const Label> labels) {
    if (family == nullptr) return nullptr;
    const std::span<Label> kept = arena_.copy(labels);
    std::ranges::sort(kept, {}, &Label::name);
    Series series{.family = family, .labels = kept};
    scratch_.clear();
    for (Label& label : kept) {
        label = {arena_.copy(label.name), arena_.copy(label.value)};
        if (&label != kept.data()) scratch_.add(',');
        scratch_.add(label.name).add("=\"").prometheus_label_value(label.value).add('"');
        series.label_bits |= label_bit(label.name);
    }
    series.label_text = arena_.copy(scratch_.view());
    if (family->kind == MetricKind::histogram) series.histogram = arena_.make<HistogramTotal>(1).data();
    failed_ = failed() || scratch_.failed() || !series_.push(series);
    return failed_ ? nullptr : &series_.back();
}

void MetricSet::add_decision(const Decision& decision) {
    const Decision copy{arena_.copy(decision.pass), arena_.copy(decision.subject), arena_.copy(decision.choice),
                        decision.has_score, decision.score};
    if (!decisions_.push(copy)) fail();
}

ReadTable* MetricSet::add_reads(const ReadTable& shape) {
    const std::span<std::string_view> kinds = arena_.copy(shape.kinds);
    for (std::string_view& kind : kinds) kind = arena_.copy(kind);
    const ReadTable table{arena_.copy(shape.name), shape.layers, kinds, arena_.make<ReadCell>(shape.cell_count())};
    failed_ = failed() || !reads_.push(table);
    return failed_ ? nullptr : &reads_.back();
}

void MetricSet::sort() {
    if (sorted_.size() == series_.size()) return;
    if (!sorted_.resize(series_.size())) return fail();
    for (uint32_t i = 0; i < sorted_.size(); ++i) sorted_[i] = i;
    std::ranges::sort(sorted_, [this](uint32_t a, uint32_t b) { return compare(series_[a], series_[b]) < 0; });
}

Series* MetricSet::find(const Series& like) const {
    const uint32_t* at =
        std::ranges::partition_point(sorted_, [&](uint32_t index) { return compare(series_[index], like) < 0; });
    return at != sorted_.end() && compare(series_[*at], like) == 0 ? &series_[*at] : nullptr;
}

ReadTable* MetricSet::find(const ReadTable& like) const {
    for (ReadTable& table : reads_) {
        if (table.name == like.name && table.layers == like.layers && std::ranges::equal(table.kinds, like.kinds)) {
            return &table;
        }
    }
    return nullptr;
}

void MetricSet::add(const MetricSet& other) {
    if (other.failed()) fail();
    sort();
    const Family* original = nullptr;
    const Family* copy = nullptr;
    for (const Series& from : other.series_) {
        Series* to = find(from);
        if (to == nullptr) {
            if (from.family != original) copy = add_family(*(original = from.family));
            if ((to = add_series(copy, from.labels)) == nullptr) return;
        }
        to->counter += from.counter;
        to->gauge = to->family->is_maximum ? std::max(to->gauge, from.gauge) : to->gauge + from.gauge;
        if (from.histogram != nullptr && !to->histogram->add(from.histogram->view())) fail();
    }
    sort();
    for (const Decision& decision : other.decisions_) add_decision(decision);
    for (const ReadTable& from : other.reads_) {
        ReadTable* to = find(from);
        if (to == nullptr && (to = add_reads(from)) == nullptr) return;
        for (size_t i = 0; i < from.cells.size(); ++i) to->cells[i] += from.cells[i];
    }
}

void MetricSet::subtract(const MetricSet& earlier) {
    sort();
    for (const Series& from : earlier.series_) {
        Series* to = find(from);
        if (to == nullptr) continue;
        to->counter = rise(from.counter, to->counter);
        if (from.histogram != nullptr) to->histogram->subtract(from.histogram->view());
    }
    for (const Series& series : series_) {
        if (series.histogram != nullptr) series.histogram->subtract({});
    }
    const auto is_maximum = [](const Series& series) { return series.family->is_maximum; };
    series_.truncate(static_cast<size_t>(std::remove_if(series_.begin(), series_.end(), is_maximum) - series_.begin()));
    sort();

    const size_t old = std::min(earlier.decisions_.size(), decisions_.size());
    std::rotate(decisions_.begin(), decisions_.begin() + old, decisions_.end());
    decisions_.truncate(decisions_.size() - old);

    for (const ReadTable& table : reads_) {
        const ReadTable* from = earlier.find(table);
        for (size_t i = 0; i < table.cells.size(); ++i) {
            for (const ReadField& field : read_fields) {
                uint64_t& value = table.cells[i].*field.member;
                value = field.is_maximum() ? 0 : rise(from != nullptr ? from->cells[i].*field.member : 0, value);
            }
        }
    }
}

}  // namespace ptk
