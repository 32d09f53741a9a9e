#include "trace/recording/catalog_decoder.hpp"

#include <algorithm>
#include <utility>

#include "trace/recording/fields.hpp"

namespace ptk::recording {
namespace {

constexpr InputLimit most_lines{max_lines, "lines"};

/// An entry that comes after `size` others.
template <class Entry>
Entry read_next(Decoder& in, size_t size, const InputLimit& limit) {
    if (checked(in.number(), size + 1) < size) malformed("an entry is defined twice");
    limit.check(size + 1);
    Entry entry;
    in(entry);
    return entry;
}

template <class Entry>
void put_at(std::vector<Entry>& entries, uint32_t index, Entry entry, const InputLimit& limit) {
    limit.check(size_t{index} + 1);
    if (index == entries.size()) entries.emplace_back();
    entries[index] = std::move(entry);
}

}  // namespace

bool CatalogDecoder::read(Message kind, Decoder& in) {
    switch (kind) {
        case Message::line:
            read_line(in);
            return true;
        case Message::count:
            read_count(in);
            return true;
        case Message::process:
            read_process(in);
            return true;
        case Message::lane:
            return read_lane(in);
        case Message::track:
            read_track(in);
            return true;
        case Message::site:
            return read_site(in);
        case Message::unix_offset:
            catalog_.unix_offset_ns = read_time(in, 0);
            return true;
        default:
            return false;
    }
}

void CatalogDecoder::read_line(Decoder& in) {
    const auto name = read_next<std::string>(in, lines_.size(), most_lines);
    lines_.push_back(line_named(name));
}

void CatalogDecoder::read_count(Decoder& in) {
    const auto name = read_next<std::string>(in, counts_.size(), limits::counts);
    std::vector<std::string>& known = catalog_.counts;
    counts_.push_back(static_cast<uint32_t>(std::ranges::find(known, name) - known.begin()));
    if (counts_.back() == known.size()) known.push_back(name);
}

void CatalogDecoder::read_process(Decoder& in) {
    const uint32_t index = checked(in.number(), catalog_.processes.size() + 1);
    Process process;
    in(process);
    names_.add(process.program);
    const uint64_t lines = std::exchange(process.measured_lines, 0);
    const uint64_t counts = std::exchange(process.measured_counts, 0);
    for (size_t i = 0; i < lines_.size(); ++i) {
        if (const auto line = lines_[i]; line && (lines & bit_of(i)) != 0) process.measured_lines |= bit_of(*line);
    }
    for (size_t i = 0; i < std::min<size_t>(counts_.size(), max_counts); ++i) {
        if ((counts & bit_of(i)) != 0 && counts_[i] < max_counts) process.measured_counts |= bit_of(counts_[i]);
    }
    put_at(catalog_.processes, index, std::move(process), limits::processes);
}

bool CatalogDecoder::read_lane(Decoder& in) {
    const uint32_t index = checked(in.number(), catalog_.lanes.size() + 1);
    Lane lane;
    in(lane);
    checked(lane.process, catalog_.processes.size());
    if (index == catalog_.lanes.size()) {
        names_.add(lane.model);
    } else {
        settings_ -= catalog_.lanes[index].settings.size();
    }
    limits::settings.check(settings_ += lane.settings.size());
    const bool known = index_of(lane.role) < role_names.size();
    if (!known) lane.role = Role::main;
    put_at(catalog_.lanes, index, std::move(lane), limits::lanes);
    return known;
}

void CatalogDecoder::read_track(Decoder& in) {
    auto track = read_next<Track>(in, catalog_.tracks.size(), limits::tracks);
    checked(track.process, catalog_.processes.size());
    names_.add(track.name);
    if (track.is_device()) devices_.emplace(names_.add(track.device));
    limits::devices.check(devices_.size());
    catalog_.tracks.push_back(std::move(track));
}

bool CatalogDecoder::read_site(Decoder& in) {
    auto site = read_next<Site>(in, catalog_.sites.size(), limits::names);
    names_.add(site);
    if (site.layer < -1) malformed("a layer is out of range");
    const std::optional<Line> line = lines_[checked(index_of(site.line), lines_.size())];
    site.line = line.value_or(Line::host);
    catalog_.sites.push_back(std::move(site));
    return line.has_value();
}

}  // namespace ptk::recording
