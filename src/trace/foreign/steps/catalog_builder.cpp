#include "trace/foreign/steps/catalog_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "trace/foreign/dialects/counts.hpp"
#include "trace/foreign/json/decimal.hpp"

namespace ptk::foreign {
namespace {

uint64_t number_in(const std::string& id) { return std::max<int64_t>(0, parse_decimal(id).value_or(0)); }

template <class Key>
std::string name_in(const std::map<Key, std::string>& names, const Key& key) {
    const auto found = names.find(key);
    return found == names.end() ? "" : found->second;
}

}  // namespace

CatalogBuilder::CatalogBuilder(const Timeline& timeline)
    : timeline_(timeline), tracks_(timeline.rows.size(), no_index) {
    catalog_.unix_offset_ns = timeline.unix_offset_ns;
    catalog_.has_every_step = true;
    if (timeline.is_distributed()) {
        for (const Rank& rank : timeline.ranks) {
            world_size_ = std::max({world_size_, rank.world_size, rank.number.value_or(0) + 1});
        }
    }

    std::vector<bool> seen(timeline.rows.size());
    for (const Span& work : timeline.work) {
        if (seen[work.row]) continue;
        seen[work.row] = true;
        const Row& row = timeline.rows[work.row];
        processes_of_device_[row.device.value_or("")].insert(row.process());
    }

    if (!timeline.work.empty()) {
        blank_process_.measured_lines |= bit_of(Line::op) | bit_of(Line::comm) | bit_of(Line::transfer);
        blank_process_.measured_counts |= bit_of(dispatches);
    }
    if (std::ranges::any_of(timeline.labels, [](const Label& label) { return label.kind == Kind::call; })) {
        blank_process_.measured_lines |= bit_of(Line::alloc) | bit_of(Line::encode) | bit_of(Line::sync);
        blank_process_.measured_counts |= bit_of(cold_allocs) | bit_of(sync_waits) | bit_of(sync_wait_ns);
        if (!timeline.work.empty()) blank_process_.measured_lines |= bit_of(Line::gap);
    }
}

uint32_t CatalogBuilder::process(uint32_t row) {
    const std::string& pid = timeline_.rows[row].pid;
    const auto [entry, added] = processes_.try_emplace(timeline_.rows[row].process(), catalog_.processes.size());
    if (added) {
        Process& process = catalog_.processes.emplace_back(blank_process_);
        process.pid = number_in(pid);
        process.program = name_in(timeline_.process_names, entry->first);
        if (process.program.empty())
            process.program = pid.empty() ? "process" : parse_decimal(pid) ? "process " + pid : pid;
    }
    return entry->second;
}

void CatalogBuilder::add_lane(uint32_t lane, uint32_t row, Role role) {
    if (lane < catalog_.lanes.size()) return;
    Lane added{.process = process(row), .role = role};
    const Rank& rank = timeline_.ranks[timeline_.rows[row].rank];
    if (rank.number && world_size_ != 0) {
        added.group = std::to_string(world_size_);
        added.rank = *rank.number;
    } else if (rank.number) {
        added.settings["rank"] = fmt::format("{} of {}", *rank.number, rank.world_size);
    }
    catalog_.lanes.push_back(std::move(added));
}

std::string CatalogBuilder::device_name(const Row& row) const {
    const std::string& id = *row.device;
    // ONNX Runtime gives its kernels no device, and -1 for a process.
    std::string name = id.empty() || id == "-1" ? "GPU" : parse_decimal(id) ? "GPU " + id : id;
    // Each machine numbers its own devices, and so may each process.
    const Rank& rank = timeline_.ranks[row.rank];
    if (processes_of_device_.at(id).size() > 1) {
        name += rank.number && world_size_ != 0 ? fmt::format(" of rank {}", *rank.number) : " of " + row.pid;
    }
    const std::string model = name_in(rank.device_names, id);
    return model.empty() ? name : fmt::format("{} ({})", name, model);
}

uint32_t CatalogBuilder::track(uint32_t row, uint32_t owner_row) {
    if (tracks_[row] != no_index) return tracks_[row];
    const Row& source = timeline_.rows[row];
    Track track;
    if (source.device) {
        track = {.process = process(owner_row), .device = device_name(source), .name = "stream " + source.tid};
    } else {
        track = {
            .process = process(row), .name = name_in(timeline_.thread_names, source), .tid = number_in(source.tid)};
        if (track.name.empty()) track.name = parse_decimal(source.tid) ? "thread " + source.tid : source.tid;
    }
    names_.add(track.device);
    catalog_.tracks.push_back(std::move(track));
    return tracks_[row] = catalog_.tracks.size() - 1;
}

uint32_t CatalogBuilder::site(uint32_t label, Line line, uint32_t op_label) {
    const auto [entry, added] =
        sites_[index_of(line)].try_emplace(uint64_t{op_label} << 32 | label, catalog_.sites.size());
    if (added) {
        Site& site = catalog_.sites.emplace_back(timeline_.labels[label].site);
        site.line = line;
        if (op_label != no_index) {
            const Site& op = timeline_.labels[op_label].site;
            site.tensor = op.tensor.empty() ? op.name : op.tensor;
            site.layer = op.layer;
        }
        // Each pair of a kernel and an op is a site, so there can be far more sites than names.
        limits::names.check(catalog_.sites.size());
        names_.add(site);
    }
    return entry->second;
}

uint32_t CatalogBuilder::wait_site(uint32_t for_rank) {
    const auto [entry, added] = wait_sites_.try_emplace(for_rank, catalog_.sites.size());
    if (added) catalog_.sites.push_back({.line = Line::comm, .name = fmt::format("{}{}", rank_wait_prefix, for_rank)});
    return entry->second;
}

}  // namespace ptk::foreign
