// The .ptk reader. A changed byte would fail a checksum or a size, so an input is the file's parts, unpacked:
//
//   where it goes (one byte) | its bytes | separator
//
// One that begins as a .ptk file does is taken as it is.
#include <utility>

#include "core/metrics/metric_set.hpp"
#include "fuzz/consumers.hpp"
#include "support/made_up_runs.hpp"
#include "support/recording_parts.hpp"
#include "trace/recording/writer.hpp"

namespace ptk::fuzz {
namespace {

using namespace made_up;
using namespace recording;

constexpr std::string_view separator = "\xfe\xfd\n";
/// Lower places are columns, and one more than this release knows.
enum Place : uint8_t { catalog_message = column_count + 1, main_message, end_of_chunk, place_count };

std::string put_together(std::string_view parts) {
    std::string file = recording_header();
    Chunk chunk;
    while (!parts.empty()) {
        const size_t place = static_cast<uint8_t>(parts[0]) % place_count;
        const size_t end = std::min(parts.find(separator, 1), parts.size());
        const std::string_view bytes = parts.substr(1, end - 1);
        parts.remove_prefix(std::min(end + separator.size(), parts.size()));
        if (place == end_of_chunk) {
            file += packed(std::exchange(chunk, {}));
        } else if (place < catalog_message) {
            chunk.columns.resize(std::max(chunk.columns.size(), place + 1));
            chunk.columns[place] += bytes;
        } else if (!bytes.empty()) {
            chunk.messages[place - catalog_message].push_back(
                {static_cast<Message>(bytes[0]), std::string{bytes.substr(1)}});
        }
    }
    return file + packed(chunk);
}

std::string taken_apart(std::string_view file) {
    std::string parts;
    const auto add = [&](size_t place, const std::string& bytes) {
        parts.append(1, static_cast<char>(place)).append(bytes).append(separator);
    };
    for (const Chunk& chunk : chunks_of(file)) {
        for (size_t i = 0; i < chunk.messages.size(); ++i) {
            for (const StoredMessage& each : chunk.messages[i]) {
                add(catalog_message + i, static_cast<char>(each.kind) + each.fields);
            }
        }
        for (size_t i = site_column; i < column_count; ++i) add(i, chunk.columns[i]);
        add(end_of_chunk, "");
    }
    return parts;
}

std::string recorded(const Run& run) {
    const std::string path = scratch_file("seed.ptk", "");
    RecordingWriter writer{File::replace(path)};
    for (const Step& step : run.steps) writer.on_step(run.names, step);
    writer.flush();
    writer.on_unattributed(run.names, run.steps[0]);
    writer.on_summary(run.names, run.summary);
    writer.finish();
    return content_of(path);
}

/// Long enough for a verdict, a slow step, a trend and a limit.
Run cpu_run() {
    Run run;
    run.summary.facts = {{"memory_bandwidth", "20000000000"}};
    const Site matmul{Line::op, "MUL_MAT", "up-3", "blk.3.up", "q8_0", 3};
    run.repeat(
        1, [&](int) { run.spend(matmul, 9'000'000); }, Phase::prefill);
    run.repeat(40, [&](int i) {
        run.spend(matmul, (i == 20 ? 9'000'000 : 1'000'000) + i * 20'000, {{64, 2}, 1 << 20, 1 << 21});
        run.spend(Line::sample, 500'000);
        run.usage(i == 20 ? 8'000'000 : 0, 1, 1, i % 8 == 0 ? 4096 : 0);
    });
    return run;
}

Run device_run() {
    Run run;
    run.names.lanes[1] = {0, "draft", Role::draft, "group", 1, {{"threads", "2"}}};
    run.names.unix_offset_ns = 1'700'000'000'000'000'000;
    run.summary.facts = {{"device_bandwidth", "1e11"}};
    run.repeat(24, [&](int i) {
        run.spend(i % 2 == 0 ? Line::encode : Line::alloc, 400'000);
        run.launch(300'000, 200'000);
        run.spend(Line::sync, 300'000);
        run.count(fixed_count_names[1 + i % 10], 9);
        run.steps.back().lane = i % 6 == 5;
        run.steps.back().sampled_out = i % 4 == 1;
    });
    return run;
}

Run streaming_run() {
    Run run;
    const auto tracked = [&](std::string_view name, const char* source) {
        return run.site({Line::read, std::string{name}, "up", "experts", source, 2});
    };
    run.repeat(8, [&](int i) {
        Step& step = run.steps.back();
        const char* source = i % 2 == 0 ? "demand" : "prefetch";
        run.spend(Site{run.names.sites[tracked(wait_site_name, source)]}, 700'000, {.bytes = 4096});
        step.details.push_back({.item = i % 3});
        step.events.push_back({step.begin_ns, step.end_ns, tracked(read_site_name, source), worker, 0, 0, 2});
        const MarkKind token = i == 0 ? MarkKind::request_first_token : MarkKind::request_token;
        step.marks = {{step.begin_ns, MarkKind::item_used, tracked(use_site_name, ""), {i % 3, i % 2, 1}},
                      {step.begin_ns, MarkKind::request_joined, no_index, {1}},
                      {step.end_ns, i == 7 ? MarkKind::request_ended : token, no_index, {1, 1 + i / 7, i}}};
    });
    return run;
}

Run metrics_run() {
    Run run;
    run.repeat(2, [&](int) { run.spend(Line::op, 1000); });
    MetricSet set;
    const std::array<Label, 1> labels{{{"k", "v"}}};
    const std::array<uint64_t, 2> counts{1, 2};
    const std::array<uint64_t, 1> bounds{7};
    const std::array<std::string_view, 2> kinds{"up", "down"};
    set.add_series(set.add_family({"c", MetricKind::counter, "Help.", "bytes"}), labels)->counter = 5;
    set.add_series(set.add_family({"g", MetricKind::gauge}), {})->gauge = -0.1;
    const Series* histogram = set.add_series(set.add_family({"h", MetricKind::histogram, "", "ns", bounds}), {});
    require(histogram->histogram->add({3, 23, true, 7, 8, 7, counts, counts}), "there is memory");
    set.add_decision({"pass", "subject", "choice", true, 2.5});
    set.add_reads({"experts", 2, kinds})->cells[10] = {1, 2, 3, 4, 5, 6, 7};
    run.summary = {.losses = {{"ring_overrun", 3}}, .notes = {"A note."}};
    run.summary.metrics.add(set);
    return run;
}

}  // namespace

void read(std::string_view bytes, Choices choices) {
    consume_file(choices, bytes.starts_with(magic) ? std::string{bytes} : put_together(bytes));
}

std::vector<std::string> seeds() {
    std::vector<std::string> made{recorded(metrics_run())};
    for (const Run& run : {cpu_run(), device_run(), streaming_run(), metrics_run()}) {
        made.push_back(taken_apart(recorded(run)));
    }
    return made;
}

}  // namespace ptk::fuzz
