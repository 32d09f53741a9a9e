#include "output/export/perfetto_tracks.hpp"

#include <fmt/core.h>

namespace ptk::perfetto {
namespace {

template <class Map, class Make>
auto& find_or_make(Map& map, const typename Map::key_type& key, Make make) {
    const auto found = map.find(key);
    return found != map.end() ? found->second : map.emplace(key, make()).first->second;
}

/// Takes an id that Perfetto can hold and that nothing else has.
bool claim(std::set<uint64_t>& taken, uint64_t id) { return id > 0 && id <= INT32_MAX && taken.insert(id).second; }

}  // namespace

const Tracks::Group& Tracks::process(const Catalog& catalog, uint32_t index) {
    return find_or_make(processes_, index, [&] {
        const Process& source = catalog.processes[index];
        const auto pid = static_cast<int32_t>(claim(pids_, source.pid) ? source.pid : INT32_MAX - index);
        return Group{packets_.add_process(pid, source.program), pid};
    });
}

Rows Tracks::plain_rows(const Catalog& catalog, uint32_t process_index, const std::string& name, bool nests) {
    const Uuid parent = process(catalog, process_index).track;
    return {packets_, packets_.add_track(parent, name), parent, name, nests};
}

Rows& Tracks::steps(const Catalog& catalog, uint32_t lane) {
    return find_or_make(steps_, lane, [&] {
        const Lane& source = catalog.lanes[lane];
        const auto name = fmt::format("lane {} steps{}{}", lane, source.model.empty() ? "" : ": ", source.model);
        return plain_rows(catalog, source.process, name, false);
    });
}

Rows& Tracks::events(const Catalog& catalog, uint32_t track) {
    return find_or_make(events_, track, [&] {
        const Track& source = catalog.tracks[track];
        if (source.is_device()) return plain_rows(catalog, source.process, source.device + ": " + source.name, false);
        const std::string name = source.name.empty() ? fmt::format("thread {}", source.tid) : source.name;
        if (!claim(tids_, source.tid)) return plain_rows(catalog, source.process, name, true);
        const Group& group = process(catalog, source.process);
        const Uuid thread = packets_.add_thread(group.pid, static_cast<int32_t>(source.tid), name);
        return Rows{packets_, thread, group.track, name, true};
    });
}

Rows& Tracks::reads(const Catalog& catalog, uint32_t process) {
    return find_or_make(reads_, process, [&] { return plain_rows(catalog, process, "reads", false); });
}

Rows& Tracks::requests(const Catalog& catalog, uint32_t lane, const std::string& place) {
    return find_or_make(requests_, {lane, place}, [&] {
        return plain_rows(catalog, catalog.lanes[lane].process, fmt::format("lane {} {}", lane, place), false);
    });
}

Uuid Tracks::counter(const Catalog& catalog, uint32_t lane, uint32_t count) {
    return find_or_make(counters_, {lane, count}, [&] {
        const Uuid parent = process(catalog, catalog.lanes[lane].process).track;
        return packets_.add_counter(parent, fmt::format("lane {} {}", lane, catalog.counts[count]));
    });
}

void Tracks::finish() {
    for (auto* all : {&steps_, &events_, &reads_}) {
        for (auto& [index, rows] : *all) rows.finish();
    }
    for (auto& [place, rows] : requests_) rows.finish();
}

}  // namespace ptk::perfetto
