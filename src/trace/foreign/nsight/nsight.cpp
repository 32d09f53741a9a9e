#include "trace/foreign/nsight/nsight.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/devices/cuda_names.hpp"
#include "trace/foreign/dialects/repeated_ranges.hpp"
#include "trace/foreign/json/decimal.hpp"
#include "trace/foreign/nsight/database.hpp"
#include "trace/foreign/timeline/collector.hpp"
#include "trace/input/formats.hpp"

namespace ptk::foreign {
namespace {

/// Nsight packs a machine, a process and a thread into one id.
constexpr int id_bits = 24;
constexpr int64_t id_mask = (int64_t{1} << id_bits) - 1;

std::string pid_in(int64_t global_id) { return std::to_string((global_id >> id_bits) & id_mask); }

/// The values for numbers that a table repeats in row after row.
class NumberCache {
public:
    template <class Make>
    uint32_t get(int64_t first, int64_t second, Make make) {
        const auto [entry, is_new] = values_.try_emplace({first, second});
        limits::names.check(values_.size());
        return is_new ? entry->second = make() : entry->second;
    }

private:
    struct Hash {
        size_t operator()(const std::pair<int64_t, int64_t>& key) const { return hash_word(key.first, key.second); }
    };
    std::unordered_map<std::pair<int64_t, int64_t>, uint32_t, Hash> values_;
};

class NsightReader {
public:
    NsightReader(const Database& database, Collector& collector) : database_(database), collector_(collector) {}

    void read_work() {
        constexpr std::string_view common = "start, end, globalPid, deviceId, streamId, correlationId";
        NumberCache kernels, copies;
        database_.select("CUPTI_ACTIVITY_KIND_KERNEL", fmt::format("{}, demangledName", common), [&](Columns row) {
            const int64_t name = row.number(6);
            add_work(row, kernels.get(name, 0, [&] { return label("kernel", string_of(name)); }), 0);
        });
        const std::string copy_columns = fmt::format("{}, bytes, copyKind, srcKind, dstKind", common);
        database_.select("CUPTI_ACTIVITY_KIND_MEMCPY", copy_columns, [&](Columns row) {
            // Nsight's kinds of memory are CUPTI's less one.
            const auto memory = [&](int column) { return row.is_null(column) ? 0 : (row.number(column) & 0xff) + 1; };
            const auto make = [&] {
                Text name;
                add_copy_name(name, row.number(7), memory(8), memory(9));
                return label("gpu_memcpy", name.view());
            };
            add_work(row, copies.get(row.number(7), memory(8) << 16 | memory(9), make), row.number(6));
        });
        database_.select("CUPTI_ACTIVITY_KIND_MEMSET", fmt::format("{}, bytes", common),
                         [&](Columns row) { add_work(row, label("gpu_memset", "Memset"), row.number(6)); });
    }

    void read_calls() {
        NumberCache names;
        database_.select(
            "CUPTI_ACTIVITY_KIND_RUNTIME", "start, end, globalTid, correlationId, nameId", [&](Columns row) {
                const int64_t name = row.number(4);
                const uint32_t call =
                    names.get(name, 0, [&] { return label("cuda_runtime", without_version(string_of(name))); });
                add(row, {.label = call, .row = thread(row.number(2)), .id = static_cast<uint32_t>(row.number(3))});
            });
    }

    void read_ranges() {
        database_.select("NVTX_EVENTS", "start, end, globalTid, eventType, text, textId", [&](Columns row) {
            // Pushed and started ranges, and the same two kinds as NVTX's text files give them.
            const int64_t type = row.number(3);
            if ((type != 59 && type != 60 && type != 70 && type != 71) || row.is_null(1)) return;
            std::string_view name = row.is_null(4) ? string_of(row.number(5)) : row.text(4);
            // PyTorch's emit_nvtx numbers each op.
            const size_t numbers = std::min(name.find(", op_id = "), name.find(", seq = "));
            const bool is_op = numbers != std::string_view::npos && name.find("::") < numbers;
            add(row, {.label = label(is_op ? "cpu_op" : "user_annotation", name.substr(0, numbers)),
                      .row = thread(row.number(2))});
        });
    }

    /// Of the whole machine's processes and threads, only those that have events.
    void read_names(TraceHeader& header) {
        database_.select("PROCESSES", "globalPid, name", [&](Columns row) {
            const std::string pid = pid_in(row.number(0));
            if (pids_.contains(pid))
                collector_.add({.ph = "M", .name = "process_name", .pid = pid, .given_name = row.text(1)});
        });
        database_.select("ThreadNames", "globalTid, nameId", [&](Columns row) {
            const int64_t id = row.number(0);
            const std::string pid = pid_in(id), tid = std::to_string(id & id_mask);
            if (!thread_ids_.contains(id)) return;
            collector_.add(
                {.ph = "M", .name = "thread_name", .pid = pid, .tid = tid, .given_name = string_of(row.number(1))});
        });
        database_.select("TARGET_INFO_SESSION_START_TIME", "utcEpochNs",
                         [&](Columns row) { header.base_time_ns = row.text(0); });
        if (!database_.has_column("TARGET_INFO_GPU", "name")) return;
        // These are the machine's GPUs, which a process may number differently, so only a model that all share is sure.
        std::set<std::string> models;
        database_.select("TARGET_INFO_GPU", "name", [&](Columns row) { models.emplace(row.text(0)); });
        if (models.size() != 1) return;
        for (const std::string& device : devices_) header.device_names[device] = *models.begin();
    }

private:
    std::string_view string_of(int64_t id) {
        if (const auto known = strings_.find(id); known != strings_.end()) return known->second;
        limits::names.check(strings_.size());
        std::string& text = strings_[id];
        database_.select_row("StringIds", "value", id, [&](Columns row) { text = row.text(0); });
        limits::name_bytes.check(text.size());
        return text;
    }

    uint32_t label(std::string_view category, std::string_view name) {
        return collector_.label_for({.cat = category, .name = name});
    }

    uint32_t thread(int64_t id) {
        return threads_.get(id, 0, [&] {
            thread_ids_.insert(id);
            return collector_.row_for({.pid = *pids_.insert(pid_in(id)).first, .tid = std::to_string(id & id_mask)},
                                      false);
        });
    }

    void add(Columns row, Span span) {
        span.begin_ns = std::clamp(row.number(0), -max_decimal, max_decimal);
        span.end_ns = std::clamp(row.number(1), -max_decimal, max_decimal);
        collector_.keep(span);
    }

    void add_work(Columns row, uint32_t work_label, int64_t bytes) {
        const int64_t process = row.number(2);
        const auto device = static_cast<uint32_t>(row.number(3)), stream = static_cast<uint32_t>(row.number(4));
        const uint32_t queue = queues_.get(process, static_cast<int64_t>(uint64_t{device} << 32 | stream), [&] {
            return collector_.row_for({.pid = *pids_.insert(pid_in(process)).first,
                                       .device = *devices_.insert(std::to_string(device)).first,
                                       .stream = std::to_string(stream)},
                                      true);
        });
        add(row, {.label = work_label,
                  .row = queue,
                  .id = static_cast<uint32_t>(row.number(5)),
                  .shape = bytes > 0 ? collector_.shape_for({.bytes = static_cast<uint64_t>(bytes)}) : no_index});
    }

    const Database& database_;
    Collector& collector_;
    std::unordered_map<int64_t, std::string> strings_;
    NumberCache threads_;
    NumberCache queues_;
    std::set<int64_t> thread_ids_;
    std::set<std::string> pids_;
    std::set<std::string> devices_;
};

}  // namespace

Timeline read_nsight(InputStream& file, const std::string& step_on, NameTally& tally, const OnProgress& on_progress) {
    const Database database{file};
    if (database.has_table("rocpd_*")) throw NotReadable{refusal_of(InputFormat::rocprof_database, file.path()), true};
    if (!database.has_table("StringIds")) {
        throw NotReadable{fmt::format("{} is a SQLite database, but no export of Nsight Systems", file.path())};
    }
    Collector collector{step_on, tally, RanksBy::process};
    NsightReader reader{database, collector};
    for (const auto read : {&NsightReader::read_work, &NsightReader::read_calls, &NsightReader::read_ranges}) {
        if (on_progress) on_progress("Reading", std::nullopt);
        (reader.*read)();
    }
    TraceHeader header;
    reader.read_names(header);
    Timeline timeline = std::move(collector).finish(header, file.path());
    timeline.source = "Nsight Systems export";
    if (step_on.empty()) mark_repeated_ranges(timeline);
    return timeline;
}

}  // namespace ptk::foreign
