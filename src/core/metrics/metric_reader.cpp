#include "core/metrics/metric_reader.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "core/segment/layout.hpp"

namespace ptk {
namespace {

constexpr uint32_t sync_wait_ns_id = 7;
static_assert(fixed_count_names[sync_wait_ns_id] == "sync_wait_ns");

constexpr Family counts_family{"pertoken_counts", MetricKind::counter, "Dispatches, syncs and other per-token counts."};
constexpr Family sync_wait_family{"pertoken_sync_wait_ns", MetricKind::counter, "Time spent waiting for a device.",
                                  nanosecond_unit};
constexpr Family losses_family{"pertoken_losses", MetricKind::counter, "Telemetry that was lost in the engine."};
constexpr Family lane_family{.name = "pertoken_lane_info",
                             .kind = MetricKind::gauge,
                             .help = "The model and role of each lane.",
                             .is_maximum = true};

bool in_range(int64_t value, uint64_t end) { return value >= 0 && static_cast<uint64_t>(value) < end; }

}  // namespace

MetricReader::~MetricReader() {
    families_.release();
    sources_.release();
    trackers_.release();
    read_series_.release();
    lane_series_.release();
    decisions_.release();
}

void MetricReader::define(std::span<const std::byte> definitions) {
    const size_t whole = for_each_definition(definitions, [this](const Definition& each) { define(each); });
    if (whole != definitions.size()) ++malformed_;
}

void MetricReader::define(const Definition& definition) {
    bool makes_sense = true;
    switch (definition.type()) {
        case DefinitionType::family:
            makes_sense = define_family(definition);
            break;
        case DefinitionType::series:
            makes_sense = define_series(definition);
            break;
        case DefinitionType::lane:
            makes_sense = define_lane(definition);
            break;
        case DefinitionType::read_tracker:
            makes_sense = define_tracker(definition);
            break;
        case DefinitionType::count:
            makes_sense = definition.id() != 0 && definition.id() <= max_counts - fixed_count_names.size();
            if (makes_sense) add_count(definition.id() + fixed_count_names.size() - 1, definition.text(0));
            break;
        case DefinitionType::decision: {
            const Decision decision{arena_.copy(definition.text(0)), arena_.copy(definition.text(1)),
                                    arena_.copy(definition.text(2)), definition.number(1) != 0,
                                    std::bit_cast<double>(definition.number(2))};
            if (!decisions_.push({decision, static_cast<uint64_t>(definition.number(0))})) set_.fail();
            break;
        }
        default:
            break;
    }
    if (!makes_sense) ++malformed_;
}

/// The returned text is valid until the next call.
std::string_view MetricReader::lane_label(uint32_t lane) {
    char* digits = lane_digits_.data();
    return {digits, write_digits(digits, lane < lane_numbers_.size() ? lane_numbers_[lane] : lane)};
}

bool MetricReader::define_family(const Definition& definition) {
    if (definition.id() != families_.size() + 1) return false;
    if (!families_.push(nullptr)) set_.fail();
    const size_t bound_count = definition.number_count() - 1;
    if (set_.failed() || !in_range(definition.number(0), metric_kind_names.size()) || bound_count > max_bounds ||
        definition.text(0).empty()) {
        return false;
    }
    std::array<uint64_t, max_bounds> bounds{};
    for (size_t i = 0; i < bound_count; ++i) {
        bounds[i] = static_cast<uint64_t>(definition.number(i + 1));
        if (i != 0 && bounds[i] <= bounds[i - 1]) return false;
    }
    families_.back() = set_.add_family({definition.text(0),
                                        static_cast<MetricKind>(definition.number(0)),
                                        definition.text(1),
                                        definition.text(2),
                                        {bounds.data(), bound_count}});
    return true;
}

bool MetricReader::define_series(const Definition& definition) {
    const size_t label_count = definition.text_count() / 2;
    const auto family_id = static_cast<uint64_t>(definition.number(0));
    const Family* family = family_id - 1 < families_.size() ? families_[family_id - 1] : nullptr;
    if (family == nullptr || label_count > max_labels || !in_range(definition.number(1), max_slots) ||
        sources_.size() >= size_t{2} * (max_slots + max_gauges)) {
        return false;
    }
    std::array<Label, max_labels> labels;
    for (size_t i = 0; i < label_count; ++i) {
        labels[i] = {definition.text(2 * i), definition.text(2 * i + 1)};
        if (!is_label_name(labels[i].name, family->kind) || (i != 0 && labels[i].name <= labels[i - 1].name)) {
            return false;
        }
        const std::string_view value = labels[i].value;
        if (uint32_t lane = 0; labels[i].name == "lane" && is_own_metric(family->name) &&
                               std::from_chars(value.begin(), value.end(), lane).ec == std::errc{}) {
            labels[i].value = lane_label(lane);
        }
    }
    if (family->kind == MetricKind::histogram && ++histograms_ > max_histograms) return false;
    constexpr std::array sources{Source::counter, Source::gauge, Source::histogram};
    add_series(family, {labels.data(), label_count},
               {sources[index_of(family->kind)], static_cast<uint32_t>(definition.number(1))});
    return true;
}

bool MetricReader::define_lane(const Definition& definition) {
    const uint32_t lane = definition.id();
    if (!in_range(definition.number(0), role_names.size())) return false;
    if (lane > max_metric_lanes) return true;
    const std::array<Label, 3> labels{{{"lane", lane_label(lane)},
                                       {"model", definition.text(0)},
                                       {"role", role_names[static_cast<size_t>(definition.number(0))]}}};
    bool is_known = false;
    for (const uint32_t index : lane_series_) {
        Series& series = set_.series()[index];
        if (series.labels[0].value != labels[0].value) continue;
        const bool is_same = series.labels[1].value == labels[1].value && series.labels[2].value == labels[2].value;
        series.gauge = is_same ? 1 : 0;
        is_known = is_known || is_same;
    }
    if (is_known || lane_series_.size() >= size_t{4} * max_metric_lanes) return true;
    if (Series* series = add_series(set_.add_family(lane_family), labels, {})) {
        series->gauge = 1;
        if (!lane_series_.push(static_cast<uint32_t>(sources_.size() - 1))) set_.fail();
    }
    return true;
}

bool MetricReader::define_tracker(const Definition& definition) {
    const size_t kind_count = definition.text_count() - 1;
    const auto layers = static_cast<uint64_t>(definition.number(1));
    if (!in_range(definition.number(0), max_slots) || !is_read_shape(layers, kind_count) ||
        trackers_.size() == max_trackers) {
        return false;
    }
    std::array<std::string_view, max_read_kinds> kinds;
    for (size_t i = 0; i < kind_count; ++i) kinds[i] = definition.text(i + 1);
    const ReadTable shape{definition.text(0), static_cast<uint32_t>(layers), {kinds.data(), kind_count}};
    if ((read_cells_ += shape.cell_count()) > max_named_read_cells) return false;
    const Tracker tracker{static_cast<uint32_t>(definition.number(0)), read_series_.size()};
    if (!read_series_.resize(read_series_.size() + kind_count * read_source_count) || !trackers_.push(tracker)) {
        set_.fail();
    }
    set_.add_reads(shape);
    return true;
}

Series* MetricReader::add_series(const Family* family, std::span<const Label> labels, Source source) {
    if (!sources_.push(source)) set_.fail();
    return set_.add_series(family, labels);
}

void MetricReader::add_count(uint32_t id, std::string_view name) {
    if ((shown_counts_ & bit_of(id)) != 0) return;
    shown_counts_ |= bit_of(id);
    const Label label{"count", name};
    const bool is_time = id == sync_wait_ns_id;
    add_series(set_.add_family(is_time ? sync_wait_family : counts_family), {&label, is_time ? 0U : 1U},
               {Source::counter, id});
}

void MetricReader::add_own_series(const SegmentTotals& totals) {
    for (uint32_t id = 1; id < fixed_count_names.size(); ++id) {
        if ((totals.measured_counts & bit_of(id)) != 0 || totals.counter(id) != 0) add_count(id, fixed_count_names[id]);
    }
    for (uint32_t loss = 0; loss < loss_count; ++loss) {
        if (totals.losses[loss] == 0 || (shown_losses_ & bit_of(loss)) != 0) continue;
        shown_losses_ |= bit_of(loss);
        const Label label{"loss", loss_names[loss]};
        add_series(set_.add_family(losses_family), {&label, 1}, {Source::loss, loss});
    }
}

void MetricReader::update_reads(const ReadTable& table, const Tracker& tracker, const SegmentTotals& totals) {
    std::ranges::fill(table.cells, ReadCell{});
    totals.add_reads(tracker.slot, table.cells);
    for (size_t group = 0; group < table.kinds.size() * read_source_count; ++group) {
        const size_t kind = group / read_source_count;
        const size_t source = group % read_source_count;
        const ReadCell sum = table.total(ReadTable::all, static_cast<int64_t>(kind), static_cast<int64_t>(source));
        uint32_t& first_plus_one = read_series_[tracker.first_group + group];
        if (first_plus_one == 0 && sum == ReadCell{}) continue;
        if (first_plus_one == 0) {
            first_plus_one = static_cast<uint32_t>(sources_.size()) + 1;
            const std::array<Label, 3> labels{
                {{"kind", table.kinds[kind]}, {"source", read_source_names[source]}, {"tracker", table.name}}};
            for (const ReadField& field : read_fields) {
                const MetricKind as = field.is_maximum() ? MetricKind::gauge : MetricKind::counter;
                add_series(set_.add_family({field.metric, as, field.help, field.unit, {}, field.is_maximum()}), labels,
                           {});
            }
        }
        if (set_.failed()) return;
        Series* series = &set_.series()[first_plus_one - 1];
        for (const ReadField& field : read_fields) {
            if (field.is_maximum()) {
                series++->gauge = static_cast<double>(sum.*field.member);
            } else {
                series++->counter = sum.*field.member;
            }
        }
    }
}

MetricSet& MetricReader::update(const SegmentTotals& totals) {
    // A forked child has its parent's table, but did not make the decisions in it.
    for (const Pending& pending : decisions_) {
        if (pending.pid == totals.pid) set_.add_decision(pending.decision);
    }
    decisions_.clear();
    add_own_series(totals);
    if (arena_.failed()) set_.fail();
    for (size_t i = 0; i < trackers_.size() && !set_.failed(); ++i) update_reads(set_.reads()[i], trackers_[i], totals);
    if (set_.failed()) return set_;

    const std::span<Series> all = set_.series();
    for (size_t i = 0; i < all.size(); ++i) {
        Series& series = all[i];
        const uint32_t at = sources_[i].at;
        switch (sources_[i].kind) {
            case Source::counter:
                series.counter = totals.counter(at);
                break;
            case Source::gauge:
                series.gauge = totals.gauge(at);
                break;
            case Source::histogram:
                series.histogram->clear();
                if (!totals.add_histogram(at, series.family->bounds.size(), *series.histogram)) set_.fail();
                break;
            case Source::loss:
                series.counter = totals.losses[at];
                break;
            case Source::none:
                break;
        }
    }
    return set_;
}

}  // namespace ptk
