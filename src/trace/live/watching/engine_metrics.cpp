#include "trace/live/watching/engine_metrics.hpp"

#include <algorithm>
#include <new>
#include <tuple>

namespace ptk {
namespace {

using Labels = std::map<std::string, std::string>;

void describe_lane(std::map<std::string, Lane, std::less<>>& lanes, const Definition& definition) {
    const bool is_lane = definition.type() == DefinitionType::lane;
    if ((!is_lane && definition.type() != DefinitionType::group) || definition.id() > max_metric_lanes) return;
    Lane& lane = lanes[std::to_string(definition.id())];
    if (is_lane) {
        lane.model = definition.text(0);
        lane.role = definition.number(0) == 1 ? Role::draft : Role::main;
    } else {
        lane.group = definition.text(0);
        lane.rank = static_cast<uint32_t>(definition.number(0));
    }
}

}  // namespace

bool EngineMetrics::update(Segment& segment) {
    const std::span<const std::byte> table = segment.file->table();
    if (table.size() > segment.table_bytes) {
        const std::vector<std::byte> copy{table.begin() + static_cast<ptrdiff_t>(segment.table_bytes), table.end()};
        segment.table_bytes = table.size();
        const size_t parsed = for_each_definition(copy, [&](const Definition& definition) {
            segment.reader.define(definition);
            describe_lane(segment.lanes, definition);
        });
        merged_.reset();
        if (parsed != copy.size()) return false;
    }
    SegmentTotals totals;
    if (!segment.file->locate(totals)) return false;
    const MetricSet& set = segment.reader.update(totals);
    if (set.failed()) throw std::bad_alloc{};
    if (totals.has_overlapping_blocks()) return false;
    if (set.series().size() != segment.places.size()) merged_.reset();
    // Checked last, so that no total is shown that read as zero because its page had gone.
    return !segment.file->truncated() && segment.file->header().magic == segment_magic;
}

bool EngineMetrics::add_lane_labels(const Segment& segment, const Series& series, Labels& labels) const {
    const std::string_view name = series.family->name;
    const bool is_gen_ai = is_gen_ai_metric(name);
    const auto id = labels.find("lane");
    if (id == labels.end() || !is_own_metric(name) || labels.contains("role")) return true;
    const auto found = segment.lanes.find(id->second);
    const Lane lane = found != segment.lanes.end() ? found->second : Lane{};
    if (lane.rank != 0 && (is_gen_ai || name.find("token", own_metric_prefix.size()) != std::string_view::npos)) {
        return false;
    }
    labels["model"] = lane.model;
    labels["role"] = name_of(lane.role);
    labels["group"] = lane.group;
    if (!lane.group.empty()) labels["rank"] = std::to_string(lane.rank);
    if (is_gen_ai) {
        labels["gen_ai_operation_name"] = "text_completion";
        labels["gen_ai_provider_name"] = program_;
        labels["gen_ai_request_model"] = lane.model;
    }
    return lane.role == Role::main || !is_gen_ai;
}

void EngineMetrics::arrange() {
    struct Sources {
        const Family* family = nullptr;
        std::map<Labels, std::vector<uint32_t*>> places;
    };
    std::map<std::tuple<std::string_view, MetricKind, std::string_view>, Sources> families;
    for (Segment& segment : segments_) {
        const std::span<const Series> all = segment.reader.metrics().series();
        segment.places.assign(all.size(), no_index);
        for (size_t i = 0; i < all.size(); ++i) {
            const Family& family = *all[i].family;
            Sources& sources = families[{family.name, family.kind, family.unit}];
            if (sources.family == nullptr) sources.family = &family;
            Labels labels;
            for (const Label& label : all[i].labels) labels.emplace(label.name, label.value);
            // Two copies of the library may give one name different buckets, which cannot be added up.
            if (!std::ranges::equal(family.bounds, sources.family->bounds) ||
                !add_lane_labels(segment, all[i], labels)) {
                continue;
            }
            std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
            sources.places[std::move(labels)].push_back(&segment.places[i]);
        }
    }
    auto merged = std::make_unique<MetricSet>();
    for (const auto& [key, sources] : families) {
        const Family* family = merged->add_family(*sources.family);
        for (const auto& [labels, places] : sources.places) {
            std::vector<Label> views;
            for (const auto& [name, value] : labels) views.push_back({name, value});
            for (uint32_t* place : places) *place = static_cast<uint32_t>(merged->series().size());
            if (merged->add_series(family, views) == nullptr) throw std::bad_alloc{};
        }
    }
    merged_ = std::move(merged);
}

const MetricSet* EngineMetrics::read() {
    for (Segment& segment : segments_) {
        if (!update(segment)) return nullptr;
    }
    if (merged_ == nullptr) arrange();
    const std::span<Series> merged = merged_->series();
    for (Series& series : merged) {
        series.counter = 0;
        series.gauge = 0;
        if (series.histogram != nullptr) series.histogram->clear();
    }
    for (const Segment& segment : segments_) {
        const std::span<const Series> all = segment.reader.metrics().series();
        for (size_t i = 0; i < all.size(); ++i) {
            if (segment.places[i] == no_index) continue;
            Series& to = merged[segment.places[i]];
            to.counter += all[i].counter;
            to.gauge = to.family->is_maximum ? std::max(to.gauge, all[i].gauge) : to.gauge + all[i].gauge;
            if (to.histogram != nullptr && !to.histogram->add(all[i].histogram->view())) throw std::bad_alloc{};
        }
    }
    return merged_.get();
}

}  // namespace ptk
