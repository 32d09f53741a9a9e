#include "trace/live/decoding/segment_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace ptk {
namespace {

/// A server may start a thread for each request, for months.
constexpr size_t most_known_threads = 1 << 16;
/// The most notes that are kept, and the most settings for one lane.
constexpr size_t most_texts = 1024;

bool is_span_line(uint64_t line) { return line < line_count && line != index_of(Line::gap); }

}  // namespace

uint32_t SharedCatalog::site_index(const Site& site) {
    std::string key =
        fmt::format("{} {} {} {} {} {}{}{}{}", index_of(site.line), site.layer, site.name.size(), site.tensor.size(),
                    site.weight.size(), site.name, site.tensor, site.weight, site.type);
    const auto [entry, is_new] = site_indices_.try_emplace(std::move(key), static_cast<uint32_t>(sites.size()));
    if (is_new) sites.push_back(site);
    return entry->second;
}

uint32_t SharedCatalog::count_index(std::string_view name) {
    const auto index = static_cast<uint32_t>(std::find(counts.begin(), counts.end(), name) - counts.begin());
    if (index == counts.size()) counts.emplace_back(name);
    return index;
}

uint32_t SharedCatalog::default_lane(uint32_t process) {
    const auto [entry, is_new] = default_lanes_.try_emplace(process, static_cast<uint32_t>(lanes.size()));
    if (is_new) lanes.push_back({.process = process});
    return entry->second;
}

uint32_t SharedCatalog::add_thread_track(uint32_t process, uint64_t tid) {
    const bool is_main = tid == processes[process].pid;
    const auto track = static_cast<uint32_t>(tracks.size());
    tracks.push_back({.process = process, .name = is_main ? "main thread" : fmt::format("thread {}", tid), .tid = tid});
    thread_tracks_.try_emplace({process, tid}, track);
    return track;
}

uint32_t SharedCatalog::thread_track(uint32_t process, uint64_t tid) {
    const auto found = thread_tracks_.find({process, tid});
    return found != thread_tracks_.end() ? found->second : add_thread_track(process, tid);
}

void SharedCatalog::set_thread_track(uint32_t process, uint64_t tid, uint32_t track) {
    if (thread_tracks_.size() >= most_known_threads) thread_tracks_.clear();
    thread_tracks_[{process, tid}] = track;
}

void SegmentNames::update(const SegmentFile& file) {
    if (counts_.empty()) {
        counts_.resize(fixed_count_names.size());
        std::iota(counts_.begin(), counts_.end(), 0);
    }
    Process& process = catalog_.processes[process_];
    process.measured_lines |= load_acquire(file.header().measured_lines) & (bit_of(line_count) - 1);
    process.measured_counts |= load_acquire(file.header().measured_counts) & (bit_of(fixed_count_names.size()) - 2);

    const std::span<const std::byte> published = file.table();
    const size_t known = table_.size();
    if (corrupt_ || published.size() <= known) return;
    table_.insert(table_.end(), published.begin() + static_cast<ptrdiff_t>(known), published.end());
    const size_t parsed =
        for_each_definition(std::span{table_}.subspan(known), [this](const auto& each) { add(each); });
    corrupt_ |= known + parsed != table_.size();
    table_.resize(known + parsed);
}

void SegmentNames::add(const Definition& definition) {
    switch (definition.type()) {
        case DefinitionType::site:
            return add_site(definition);
        case DefinitionType::lane:
        case DefinitionType::group:
        case DefinitionType::setting:
            return describe_lane(definition);
        case DefinitionType::count:
            if (counts_.size() < max_counts) counts_.push_back(catalog_.count_index(definition.text(0)));
            return;
        case DefinitionType::series:
            // A step registers its lane's metrics as it begins. They count the step even if its records are lost, so
            // the default lane must exist once such a series does.
            if (definition.text(0) == "lane" && definition.text(1) == "0" && definition.text(2) == "phase") {
                default_lane_ = lane(0);
            }
            return;
        case DefinitionType::queue: {
            if (is_past(queues_.size(), max_queues)) return;
            const std::string device{definition.text(0).empty() ? "device" : definition.text(0)};
            queues_.push_back({{.process = process_, .device = device, .name = std::string{definition.text(1)}}});
            return;
        }
        case DefinitionType::note:
            if (notes_.size() < most_texts) {
                notes_.emplace_back(definition.text(0));
            } else {
                ++dropped_;
            }
            return;
        default:
            return;
    }
}

bool SegmentNames::is_past(size_t defined, size_t most) {
    corrupt_ |= defined >= most;
    return defined >= most;
}

void SegmentNames::add_site(const Definition& definition) {
    if (is_past(sites_.size() - 1, max_sites)) return;
    if (definition.id() != sites_.size() || !is_span_line(static_cast<uint64_t>(definition.number(0)))) {
        corrupt_ = true;
        return;
    }
    const Site site{.line = static_cast<Line>(definition.number(0)),
                    .name = std::string{definition.text(0)},
                    .tensor = std::string{definition.text(1)},
                    .weight = std::string{definition.text(2)},
                    .type = std::string{definition.text(3)},
                    .layer = static_cast<int32_t>(std::clamp<int64_t>(definition.number(1), -1, INT32_MAX))};
    sites_.push_back({make_site_id(site.line, definition.id()), catalog_.site_index(site)});
}

void SegmentNames::describe_lane(const Definition& definition) {
    if (definition.type() == DefinitionType::lane && definition.id() == lanes_.size() + 1) {
        if (is_past(lanes_.size(), max_lanes)) return;
        lanes_.push_back(static_cast<uint32_t>(catalog_.lanes.size()));
        catalog_.lanes.push_back({.process = process_});
    }
    const uint32_t index = lane(definition.id());
    Lane& described = catalog_.lanes[index];
    if (definition.type() == DefinitionType::lane) {
        described.role = definition.number(0) == 1 ? Role::draft : Role::main;
        described.model = definition.text(0);
    } else if (definition.type() == DefinitionType::group) {
        described.rank = static_cast<uint32_t>(definition.number(0));
        described.group = definition.text(0);
    } else if (const std::string name{definition.text(0)};
               described.settings.size() < most_texts || described.settings.contains(name)) {
        described.settings[name] = definition.text(1);
    } else {
        ++dropped_;
    }
}

uint32_t SegmentNames::lane(uint32_t id) {
    // A lane whose definition found no room in the segment still has steps.
    return id == 0 || id > lanes_.size() ? catalog_.default_lane(process_) : lanes_[id - 1];
}

std::vector<uint32_t> SegmentNames::lanes() const {
    std::vector<uint32_t> all{default_lane_};
    all.insert(all.end(), lanes_.begin(), lanes_.end());
    return all;
}

uint32_t SegmentNames::queue_track(uint32_t id) {
    if (!has_queue(id)) return no_index;
    KnownQueue& queue = queues_[id - 1];
    if (queue.track == no_index) {
        queue.track = static_cast<uint32_t>(catalog_.tracks.size());
        catalog_.tracks.push_back(queue.described);
    }
    return queue.track;
}

uint32_t SegmentNames::unnamed_site(uint32_t id) {
    if (!is_span_line((id >> site_index_bits) - uint64_t{1})) return no_index;
    return catalog_.site_index({.line = site_line(id), .name = "(name lost)"});
}

}  // namespace ptk
