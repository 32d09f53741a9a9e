#include "trace/recording/metrics_coding.hpp"

#include <algorithm>
#include <functional>
#include <new>
#include <numeric>

#include "core/metrics/metric_set.hpp"

namespace ptk {
namespace {

using recording::Decoder;
using recording::Encoder;
using recording::malformed;
using Numbers = std::vector<uint64_t>;

static_assert(read_fields.size() == 7 && metric_kind_names.size() == 3, "more are stored as format.hpp says");

/// What a summary's metrics will take, which the file's size does not bound: cells that are zero take no room in it,
/// and every output repeats a family's texts for each series.
struct Tally {
    NameTally names;
    size_t items = 0;
    size_t cells = 0;

    void add_item() { limits::metrics.check(++items); }
};

Numbers numbers(std::span<const uint64_t> values) { return {values.begin(), values.end()}; }

template <class T>
T& made(T* pointer) {
    if (pointer == nullptr) throw std::bad_alloc{};
    return *pointer;
}

void write_series(Encoder& out, const Series& series) {
    std::map<std::string, std::string> labels;
    for (const Label& label : series.labels) labels.emplace(label.name, label.value);
    out(labels);
    if (series.family->kind == MetricKind::counter) return out(series.counter);
    if (series.family->kind == MetricKind::gauge) return out(series.gauge);
    const Distribution values = series.histogram->view();
    out(static_cast<uint64_t>(values.sum), static_cast<uint64_t>(values.sum >> 64), values.has_extremes, values.min,
        values.max, values.first_bucket, numbers(values.buckets), numbers(values.between_bounds));
}

void read_histogram(Decoder& in, const Series& series) {
    Distribution values;
    uint64_t sum_low = 0;
    uint64_t sum_high = 0;
    Numbers buckets;
    Numbers between_bounds;
    in(sum_low, sum_high, values.has_extremes, values.min, values.max, values.first_bucket, buckets, between_bounds);
    if (values.first_bucket + buckets.size() > bucket_count ||
        between_bounds.size() > series.family->bounds.size() + 1) {
        malformed("a histogram has too many buckets");
    }
    values.count = std::accumulate(buckets.begin(), buckets.end(), uint64_t{0});
    values.sum = uint128{sum_high} << 64 | sum_low;
    values.buckets = buckets;
    values.between_bounds = between_bounds;
    if (!series.histogram->add(values)) throw std::bad_alloc{};
}

void read_series(Decoder& in, MetricSet& set, const Family& family) {
    std::map<std::string, std::string> stored;
    in(stored);
    std::vector<Label> labels;
    for (const auto& [name, value] : stored) {
        if (!is_label_name(name, family.kind) || labels.size() == max_labels) malformed("a metric has a wrong label");
        labels.push_back({name, value});
    }
    Series& series = made(set.add_series(&family, labels));
    if (family.kind == MetricKind::counter) return in(series.counter);
    if (family.kind == MetricKind::gauge) return in(series.gauge);
    read_histogram(in, series);
}

void write_families(Encoder& out, const MetricSet& set) {
    std::vector<std::vector<const Series*>> families;
    for (const Series& series : set.series()) {
        if (families.empty() || families.back()[0]->family != series.family) families.emplace_back();
        families.back().push_back(&series);
    }
    out(families.size());
    for (const std::vector<const Series*>& members : families) {
        const Family& family = *members[0]->family;
        out.choice(family.kind, metric_kind_names.size());
        out(std::string{family.name}, std::string{family.help}, std::string{family.unit}, family.is_maximum,
            numbers(family.bounds), members.size());
        for (const Series* series : members) write_series(out, *series);
    }
}

void read_family(Decoder& in, MetricSet& set, Tally& tally) {
    MetricKind kind{};
    std::string name;
    std::string help;
    std::string unit;
    bool is_maximum = false;
    Numbers bounds;
    in.choice(kind, metric_kind_names.size());
    in(name, help, unit, is_maximum, bounds);
    if (bounds.size() > max_bounds || std::ranges::adjacent_find(bounds, std::greater_equal{}) != bounds.end()) {
        malformed("a histogram has wrong bounds");
    }
    const Family& family = made(set.add_family({name, kind, help, unit, bounds, is_maximum}));
    for (size_t count = in.length(limits::metrics); count != 0; --count) {
        tally.add_item();
        for (const std::string_view text : {family.name, family.help, family.unit}) tally.names.add(text);
        read_series(in, set, family);
    }
}

void read_decision(Decoder& in, MetricSet& set) {
    std::string pass;
    std::string subject;
    std::string choice;
    bool has_score = false;
    double score = 0;
    in(pass, subject, choice, has_score, score);
    set.add_decision({pass, subject, choice, has_score, score});
}

void write_reads(Encoder& out, const ReadTable& table) {
    const auto is_used = [](const ReadCell& cell) { return cell != ReadCell{}; };
    out(std::string{table.name}, table.layers, std::vector<std::string>(table.kinds.begin(), table.kinds.end()),
        static_cast<size_t>(std::ranges::count_if(table.cells, is_used)));
    for (size_t index = 0; index < table.cells.size(); ++index) {
        if (!is_used(table.cells[index])) continue;
        out(index);
        for (const ReadField& field : read_fields) out(table.cells[index].*field.member);
    }
}

void read_reads(Decoder& in, MetricSet& set, Tally& tally) {
    std::string name;
    uint32_t layers = 0;
    std::vector<std::string> stored_kinds;
    in(name, layers, stored_kinds);
    const std::vector<std::string_view> kinds(stored_kinds.begin(), stored_kinds.end());
    const ReadTable shape{name, layers, kinds};
    if (!is_read_shape(layers, kinds.size())) malformed("a read tracker has a wrong size");
    limits::read_cells.check(tally.cells += shape.cell_count());
    const ReadTable& table = made(set.add_reads(shape));
    for (size_t count = in.length(limits::read_cells); count != 0; --count) {
        const uint64_t index = in.number();
        if (index >= table.cells.size()) malformed("a read tracker's cell is out of range");
        for (const ReadField& field : read_fields) in(table.cells[index].*field.member);
    }
}

}  // namespace

void fields(Encoder& out, const Metrics& metrics) {
    const MetricSet& set = metrics.set();
    write_families(out, set);
    out(set.decisions().size());
    for (const Decision& each : set.decisions()) {
        out(std::string{each.pass}, std::string{each.subject}, std::string{each.choice}, each.has_score, each.score);
    }
    out(set.reads().size());
    for (const ReadTable& table : set.reads()) write_reads(out, table);
}

void fields(Decoder& in, Metrics& metrics) {
    MetricSet set;
    Tally tally;
    for (size_t count = in.length(limits::metrics); count != 0; --count) read_family(in, set, tally);
    for (size_t count = in.length(limits::metrics); count != 0; --count) {
        tally.add_item();
        read_decision(in, set);
    }
    for (size_t count = in.length(limits::entries); count != 0; --count) read_reads(in, set, tally);
    metrics = {};
    metrics.add(set);
}

}  // namespace ptk
