// pertoken record: saves what the rings of a running or dead engine still hold, and goes on if asked.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <set>

#include "cli/attach/attach.hpp"
#include "cli/io/printing.hpp"
#include "cli/io/stop_signals.hpp"
#include "cli/machine/machine.hpp"
#include "cli/options/quantities.hpp"
#include "cli/run/diagnosis.hpp"
#include "cli/verbs/verb.hpp"
#include "core/platform/platform.hpp"
#include "output/words/units.hpp"
#include "trace/live/system/outside_view.hpp"
#include "trace/live/watching/segment_folder.hpp"
#include "trace/live/watching/watcher.hpp"
#include "trace/recording/writer.hpp"

namespace ptk {
namespace {

constexpr int64_t flush_interval_ns = 1'000'000'000;
/// How long the end of a block waits for the times of the device work that it launched.
constexpr int64_t device_patience_ns = 2'000'000'000;
/// A process that shares no telemetry has no past to save.
constexpr int64_t outside_for_ns = 10'000'000'000;

struct RecordArguments {
    uint64_t pid = 0;
    std::string process;
    std::string output;
    int64_t last_ns = 0;
    int64_t for_ns = 0;
    bool follow = false;
    bool block = false;
};

/// Passes on what ended from some time on.
class Recent : public Sink {
public:
    Recent(Sink* next, int64_t from_ns) : next_(next), from_ns_(from_ns) {}

    void on_step(const Catalog& catalog, const Step& step) override {
        if (!passes(step.end_ns)) return;
        ++steps;
        next_->on_step(catalog, step);
    }
    void on_unattributed(const Catalog& catalog, const EventSet& events) override {
        EventSet kept = events;
        std::erase_if(kept.events, [this](const Event& event) { return !passes(event.end_ns); });
        std::erase_if(kept.marks, [this](const Mark& mark) { return !passes(mark.at_ns); });
        if (!kept.empty()) next_->on_unattributed(catalog, kept);
    }
    void on_summary(const Catalog& catalog, const Summary& summary) override { next_->on_summary(catalog, summary); }

    uint64_t steps = 0;
    int64_t latest_ns = no_time;

private:
    bool passes(int64_t at_ns) {
        latest_ns = std::max(latest_ns, at_ns);
        return next_ != nullptr && at_ns >= from_ns_;
    }

    Sink* next_;
    int64_t from_ns_;
};

/// The segments named after the pid that have not been seen. One that cannot be read is added to `problems`.
std::vector<std::unique_ptr<SegmentFile>> open_segments(uint64_t pid, std::set<std::string>& seen,
                                                        std::vector<std::string>& problems) {
    std::vector<std::unique_ptr<SegmentFile>> files;
    for (const std::string& path : list_segment_folder(platform::segment_folder())) {
        const bool is_named = path.find(fmt::format("-{}-", pid), path.rfind('/')) != std::string::npos;
        if (!is_named || !is_segment_path(path) || !seen.insert(path).second) continue;
        try {
            if (const auto problem = access_problem(path)) throw Error(*problem);
            files.push_back(std::make_unique<SegmentFile>(path));
        } catch (const Error& error) {
            problems.emplace_back(error.what());
        }
    }
    return files;
}

std::optional<ProcessState> running_process(uint64_t pid) {
    return pid <= INT32_MAX ? state_of_process(static_cast<pid_t>(pid)) : std::nullopt;
}

/// The key of the process that is meant: the only one of that pid, or the only one that is running.
/// Nothing for a process that runs, and shares no telemetry.
std::optional<uint64_t> choose_process(const RecordArguments& arguments) {
    const std::string folder = platform::segment_folder();
    if (const auto problem = access_problem(folder)) throw Error(*problem);
    std::set<std::string> seen;
    std::vector<std::string> problems;
    std::map<uint64_t, std::string> all;
    std::set<uint64_t> running;
    for (const auto& file : open_segments(arguments.pid, seen, problems)) {
        const EngineName name = EngineName::of(*file);
        if (!arguments.process.empty() && name.process != arguments.process) continue;
        const bool alive = file->alive();
        all[file->header().process_key] =
            fmt::format("{} ({}, {})", name.process, name.shown(), alive ? "running" : "ended");
        if (alive) running.insert(file->header().process_key);
    }
    if (all.size() == 1) return all.begin()->first;
    if (running.size() == 1) return *running.begin();
    if (all.empty() && !problems.empty()) throw Error(problems.front());
    if (all.empty() && arguments.process.empty() && !arguments.block && running_process(arguments.pid))
        return std::nullopt;
    if (all.empty()) {
        throw Error(fmt::format(
            "no process with pid {}{} shares telemetry in {}. {}. It needs the same PERTOKEN_DIR. "
            "For one in a container, give the pid that pertoken top shows",
            arguments.pid, arguments.process.empty() ? "" : " and id " + arguments.process, folder, how_to_attach));
    }
    std::vector<std::string> choices;
    choices.reserve(all.size());
    for (const auto& [key, text] : all) choices.push_back(text);
    throw Error(fmt::format("several processes have had pid {}. Choose one with --process: {}", arguments.pid,
                            fmt::join(choices, ", ")));
}

/// Reads one process, with any segments that it makes later.
class Follower {
public:
    Follower(uint64_t pid, uint64_t key, Sink& sink) : pid_(pid), key_(key), sink_(sink) {
        discover();
        if (!reader_) throw Error(fmt::format("the telemetry of pid {} has just been removed", pid));
    }

    ProcessReader& discover() {
        for (auto& file : open_segments(pid_, seen_, problems_)) {
            if (file->header().process_key != key_) continue;
            if (reader_) {
                reader_->add_segment(std::move(file));
            } else {
                reader_.emplace(std::move(file), catalog_, clocks_, sink_,
                                LiveOptions{.joined_late = true, .step_inference = StepInference{}});
            }
        }
        return *reader_;
    }
    void summarize() {
        Summary summary{.facts = machine_facts(false)};
        summary.notes = notes_on_system();
        reader_->summarize(summary);
        for (const std::string& problem : problems_)
            add_note(summary, fmt::format("A segment was left out: {}.", problem));
        summary.losses[std::string{name_of(Loss::corrupt_input)}] += problems_.size();
        sink_.on_summary(catalog_, summary);
    }

private:
    uint64_t pid_;
    uint64_t key_;
    Sink& sink_;
    std::set<std::string> seen_;
    std::vector<std::string> problems_;
    SharedCatalog catalog_;
    TickClocks clocks_;
    std::optional<ProcessReader> reader_;
};

/// --last counts back from the engine's last event, which after a crash may be long ago.
int64_t first_wanted_ns(const RecordArguments& arguments, uint64_t key) {
    if (arguments.last_ns == 0) return no_time;
    Recent nothing{nullptr, no_time};
    Follower{arguments.pid, key, nothing}.discover().finish();
    return nothing.latest_ns == no_time ? no_time : nothing.latest_ns - arguments.last_ns;
}

void follow(Follower& follower, RecordingWriter& writer, int64_t for_ns) {
    const int64_t started_ns = monotonic_ns();
    int64_t flushed_ns = started_ns;
    PollPace pace;
    while (!stop_requested() && (for_ns == 0 || monotonic_ns() - started_ns < for_ns)) {
        ProcessReader& reader = follower.discover();
        if (!reader.alive()) return;
        sleep_unless_signalled(pace.next(reader.poll()));
        if (monotonic_ns() - flushed_ns < flush_interval_ns) continue;
        flushed_ns = monotonic_ns();
        writer.flush();
    }
}

/// For the engine itself, which waits for a line on stdout before its block, and writes to stdin after it.
void follow_block(Follower& follower, RecordingWriter& writer) {
    follower.discover().forget_past();
    print(stdout, "recording\n");
    std::fflush(stdout);
    int64_t flushed_ns = monotonic_ns();
    for (PollPace pace; !stop_requested() && !wait_for_stdin(pace.next(follower.discover().poll()));) {
        if (monotonic_ns() - flushed_ns < flush_interval_ns) continue;
        flushed_ns = monotonic_ns();
        writer.flush();
    }
    const int64_t ended_ns = monotonic_ns();
    ProcessReader& reader = follower.discover();
    for (reader.poll(); reader.owes_work(ended_ns) && reader.alive() && !stop_requested(); reader.poll()) {
        if (monotonic_ns() - ended_ns > device_patience_ns) return;
        sleep_unless_signalled(std::chrono::milliseconds{5});
    }
}

int record_from_outside(const RecordArguments& arguments) {
    const std::optional<ProcessState> process = running_process(arguments.pid);
    if (!process) throw Error(fmt::format("pid {} has just ended", arguments.pid));
    const int64_t for_ns = arguments.follow ? INT64_MAX : arguments.for_ns != 0 ? arguments.for_ns : outside_for_ns;
    complain(fmt::format("{} shares no telemetry, so recording what the system shows of it, {}",
                         printable(process->name),
                         arguments.follow ? "until it ends, or Ctrl-C" : "for " + duration_text(for_ns)));
    catch_stop_signals();
    Replacement output = start_recording(arguments.output);
    RecordingWriter writer{output.file().duplicate()};
    OutsideView view{*process, writer};
    const int64_t started_ns = monotonic_ns();
    do {
        sleep_unless_signalled(std::chrono::milliseconds{250});
    } while (view.sample() && !stop_requested() && monotonic_ns() - started_ns < for_ns);
    Summary summary = view.finish();
    for (std::string& note : notes_on_system()) summary.notes.push_back(std::move(note));
    summary.notes.emplace_back(
        "It was not started under pertoken, so its tokens, requests and ops were not seen. At its next restart, give "
        "it "
        "the variables that `pertoken env` prints, or start it with `pertoken run --`.");
    writer.on_summary(view.catalog(), summary);
    writer.finish();
    output.commit();
    print(stderr,
          fmt::format("Saved. For the report: pertoken report {}\nTo see its tokens after its next restart: {}\n",
                      shell_word(arguments.output), how_to_attach));
    return 0;
}

int record(const RecordArguments& arguments) {
    const std::optional<uint64_t> chosen = choose_process(arguments);
    if (!chosen) return record_from_outside(arguments);
    const uint64_t key = *chosen;
    const int64_t from_ns = first_wanted_ns(arguments, key);
    catch_stop_signals();
    Replacement output = start_recording(arguments.output);
    RecordingWriter writer{output.file().duplicate()};
    Recent recent{&writer, from_ns};
    Follower follower{arguments.pid, key, recent};
    try {
        if (arguments.block) {
            follow_block(follower, writer);
        } else if (arguments.follow || arguments.for_ns != 0) {
            complain(arguments.follow ? "recording until the engine ends, or Ctrl-C" : "recording");
            follow(follower, writer, arguments.for_ns);
        }
        follower.discover().finish();
        follower.summarize();
        writer.finish();
        output.commit();
    } catch (const Error& error) {
        if (recent.steps == 0) throw;
        throw Error(fmt::format("{}. What was recorded until then is in {}", error.what(), output.keep()));
    }
    print(stderr, fmt::format("Saved {}. For the report: pertoken report {}\n", counted(recent.steps, "step"),
                              shell_word(arguments.output)));
    return 0;
}

}  // namespace

Verb record_verb() {
    const auto arguments = std::make_shared<RecordArguments>();
    Option follow_option = flag("--follow", arguments->follow, "Go on recording until the engine ends, or Ctrl-C");
    follow_option.excludes = {"--for"};
    return {
        .name = "record",
        .summary = "Save the recent past of an engine that is running or has crashed",
        .examples =
            "  pertoken record --pid 4242 -o now.ptk\n"
            "  pertoken record --pid 4242 -o minute.ptk --last 5s --for 1m\n",
        .options =
            {
                {.names = "--pid",
                 .value_name = "PID",
                 .help = "The engine, as pertoken top lists it. Of any other process, what the system shows",
                 .take = [arguments](const std::string& text) { arguments->pid = parse_number("--pid", text, 1); },
                 .required = true},
                {.names = "-o,--output",
                 .value_name = "FILE",
                 .help = "Record here, replacing it",
                 .take = [arguments](const std::string& path) { arguments->output = path; },
                 .required = true},
                {"--process", "ID", "Which one, where several processes have had that pid",
                 [arguments](const std::string& id) { arguments->process = id; }},
                time_option("--last", arguments->last_ns,
                            "Only this much of the past. By default, all that is still held"),
                time_option("--for", arguments->for_ns, "Go on recording for this long"),
                follow_option,
                flag("--block", arguments->block, ""),
            },
        .run = [arguments] { return record(*arguments); },
    };
}

}  // namespace ptk
