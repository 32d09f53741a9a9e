// The readers of a live segment. An input is a script, as segment_script.hpp describes.
#include <memory>
#include <optional>

#include "fuzz/consumers.hpp"
#include "fuzz/scripted_segment.hpp"
#include "fuzz/segment_script.hpp"
#include "trace/live/watching/engine_metrics.hpp"
#include "trace/live/watching/process_reader.hpp"
#include "trace/recording/coding.hpp"

namespace ptk::fuzz {
namespace {

/// What `run` and the sidecar do with a process.
class Readers {
public:
    Readers(const std::string& path, Choices choices, Sink& sink)
        : process_(std::make_unique<SegmentFile>(path), catalog_, clocks_, sink, options_for(choices)), sink_(sink) {
        metrics_.add_segment(*process_.segments().front().file);
    }

    void poll() {
        process_.poll();
        if (const MetricSet* set = is_corrupt_ ? nullptr : metrics_.read()) return consume_metrics(*set);
        is_corrupt_ = true;
    }
    void finish() {
        process_.finish();
        Summary summary;
        process_.summarize(summary);
        sink_.on_summary(catalog_, summary);
    }

private:
    static LiveOptions options_for(Choices choices) {
        if (choices.in_full()) return {.step_inference = StepInference{choices.step_on(), 32}};
        return {.assembly = {.end_paused_after_ns = 1}, .joined_late = true};
    }

    SharedCatalog catalog_;
    TickClocks clocks_;
    ProcessReader process_;
    EngineMetrics metrics_{"engine"};
    bool is_corrupt_ = false;
    Sink& sink_;
};

/// A line that ends early goes on with zeros.
uint64_t next_number(recording::Decoder& in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in.left() != 0; shift += 7) {
        const uint64_t part = in.byte();
        value |= (part & 0x7f) << shift;
        if (part < 0x80) break;
    }
    return value;
}

void run_define(ScriptedSegment& segment, recording::Decoder& in) {
    const auto type = static_cast<DefinitionType>(next_number(in));
    const auto id = static_cast<uint32_t>(next_number(in));
    std::vector<int64_t> numbers(next_number(in) % 8);
    for (int64_t& number : numbers) number = static_cast<int64_t>(next_number(in));
    std::vector<std::string_view> texts;
    for (std::string_view rest = in.take(in.left()); !rest.empty() && texts.size() < max_definition_fields;) {
        texts.push_back(rest.substr(0, rest.find('|')));
        rest.remove_prefix(std::min(texts.back().size() + 1, rest.size()));
    }
    segment.define({type, numbers, texts}, id);
}

void run_write(ScriptedSegment& segment, recording::Decoder& in) {
    for (const size_t thread = next_number(in); in.left() != 0;) {
        const auto type = static_cast<RecordType>(next_number(in));
        const auto aux = static_cast<uint32_t>(next_number(in));
        const auto id = static_cast<uint32_t>(next_number(in));
        segment.write(thread, {make_tag(type, id, aux), next_number(in)});
    }
}

void run_script(std::string_view script, Choices choices, Sink& sink) {
    ScriptedSegment segment{"segment"};
    std::optional<Readers> readers;
    const auto opened = [&]() -> Readers& {
        return readers ? *readers : readers.emplace(segment.path(), choices, sink);
    };
    while (!script.empty()) {
        const std::string_view line = script.substr(0, script.find(separator));
        script.remove_prefix(std::min(line.size() + separator.size(), script.size()));
        recording::Decoder in{line};
        const auto command = static_cast<Command>(next_number(in) % command_count);
        if (command == Command::define) run_define(segment, in);
        if (command == Command::write) run_write(segment, in);
        if (command == Command::poll) opened().poll();
        if (command == Command::poke) {
            const size_t part = next_number(in);
            const size_t word = next_number(in);
            segment.poke(part, word, next_number(in));
        }
        if (command == Command::cut) {
            const auto size = static_cast<off_t>(next_number(in) % sizeof(ScriptedSegment::Layout));
            require(truncate(segment.path().c_str(), size) == 0, "the segment can be cut");
            break;
        }
    }
    opened().finish();
}

}  // namespace

void read(std::string_view bytes, Choices choices) {
    consume(choices, [&](Sink& sink) { run_script(bytes, choices, sink); });
}

}  // namespace ptk::fuzz
