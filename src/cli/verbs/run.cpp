// pertoken run: runs a program with the probes attached, records it, and prints the report.
#include <fmt/core.h>

#include <memory>

#include "analysis/findings/limit.hpp"
#include "cli/io/printing.hpp"
#include "cli/machine/machine.hpp"
#include "cli/options/shared_options.hpp"
#include "cli/run/child.hpp"
#include "cli/run/diagnosis.hpp"
#include "cli/run/macos_refusal.hpp"
#include "cli/run/recorder.hpp"
#include "cli/run/run_files.hpp"
#include "cli/verbs/verb.hpp"
#include "core/platform/platform.hpp"
#include "output/text/terminal.hpp"
#include "trace/live/watching/run_reader.hpp"

namespace ptk {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto flush_interval = 2s;
constexpr auto longest_summary_interval = 5min;

struct RunArguments {
    std::vector<std::string> command;
    std::optional<std::string> output;
    bool no_record = false;
    bool json = false;
    uint64_t every = 1;
    std::string step_on;
    std::map<std::string, std::string> facts;
    ReportOptions report;
};

std::optional<Replacement> open_recording(const RunArguments& arguments) {
    if (arguments.no_record) return std::nullopt;
    try {
        return arguments.output ? start_recording(*arguments.output) : create_default_recording();
    } catch (const Error& error) {
        throw Error(fmt::format("{}. Name another file with -o, or pass --no-record", error.what()));
    }
}

void follow(Child& child, RunReader& reader, Recorder& recorder, EmptyRun& so_far) {
    Summary recorded;
    const Clock::time_point started = Clock::now();
    Clock::time_point flushed = started;
    Clock::time_point summary_due = started;
    Clock::time_point look_due = started;
    while (!child.wait_for(reader.poll())) {
        // Ever more rarely, since a program with no engine may run for long.
        if (reader.catalog().processes.empty() && so_far.unprobed_engine.empty() && Clock::now() >= look_due) {
            so_far.unprobed_engine = find_unprobed_engine(child.pid());
            look_due = Clock::now() + (Clock::now() - started) / 8;
        }
        if (Clock::now() - flushed < flush_interval) continue;
        flushed = Clock::now();
        // Only the last summary is ever read, so a long run takes and stores them ever more rarely.
        if (flushed >= summary_due) {
            summary_due = flushed + std::min<Clock::duration>((flushed - started) / 2, longest_summary_interval);
            if (Summary summary = reader.summary(); summary != recorded) {
                recorded = std::move(summary);
                recorder.on_summary(reader.catalog(), recorded);
            }
        }
        recorder.flush();
    }
    reader.finish();
}

/// Puts the recording in its place, unless a failure would then cost the user an earlier one. Returns its path if it is
/// worth opening.
std::string place(Replacement& output, const Recorder& recorder, int status) {
    const std::string path = output.file().path();
    if (recorder.failure()) {
        const bool kept_earlier = output.has_predecessor();
        complain(fmt::format("{}. The recording stops there{}. The program ran on, and the report above is whole",
                             *recorder.failure(),
                             kept_earlier ? fmt::format(", in {}, and {} is as it was", output.keep(), path) : ""));
        output.keep();
        return "";
    }
    if (output.has_predecessor() && status != 0 && !recorder.has_steps()) {
        complain(fmt::format("the program failed before its first step, so {} is as it was", path));
        return "";
    }
    output.commit();
    return recorder.has_steps() ? path : "";
}

/// Runs the program to its end and reports on it. Whatever fails on our side meanwhile, the program runs on.
std::unique_ptr<Child> profile(const RunArguments& arguments) {
    const std::string program = find_program(arguments.command[0]);
    const RunFiles files;
    Variables variables = files.variables();
    variables["PERTOKEN_EVERY"] = std::to_string(arguments.every);
    if (!arguments.step_on.empty()) variables.emplace("PERTOKEN_PRIVATE_STEP_ON", "1");
    if (arguments.report.experts) variables.emplace("PERTOKEN_EXPERTS", "1");
    std::optional<Replacement> output = open_recording(arguments);
    Recorder recorder{output ? std::optional{output->file().duplicate()} : std::nullopt};
    RunReader reader{files.folder(),
                     files.name(),
                     files.outermost(),
                     recorder,
                     {.step_inference = StepInference{arguments.step_on}}};

    auto child = std::make_unique<Child>(program, arguments.command, variables);
    try {
        EmptyRun so_far{program, arguments.command};
        follow(*child, reader, recorder, so_far);
        so_far.status = child->status();
        Summary summary = reader.summary();
        const bool empty = reader.catalog().processes.empty();
        if (std::string refusal = platform::is_macos ? macos_refusal(program) : ""; !refusal.empty())
            summary.notes.push_back(std::move(refusal));
        if (empty && summary.notes.empty()) summary.notes.push_back(explain_empty_run(so_far, files));
        for (std::string& conflict : attach_conflicts()) summary.notes.push_back(std::move(conflict));
        for (std::string& note : notes_on_system()) summary.notes.push_back(std::move(note));
        summary.facts.merge(std::map{arguments.facts});
        summary.facts.merge(machine_facts(recorder.has_cpu_bytes() && !summary.facts.contains(memory_bandwidth_fact)));
        recorder.on_summary(reader.catalog(), summary);
        const Report report = recorder.finish();
        if (!arguments.json) print(stderr, "\n");
        print_report(stderr, report, arguments.report, arguments.json);
        if (empty && !arguments.output) output.reset();
        const std::string path = output ? place(*output, recorder, so_far.status) : "";
        if (!path.empty() && !arguments.json) {
            print(stderr, fmt::format("\nRecorded. For more: pertoken report {} --by weight\n", shell_word(path)));
        }
    } catch (const std::exception& error) {
        complain(error.what());
        if (output && recorder.has_steps()) complain("what was recorded is in " + output->keep());
    }
    while (!child->wait_for(1h)) {
    }
    return child;
}

int run(const RunArguments& arguments) {
    if (arguments.command.empty()) throw Error("no program was given. Write: pertoken run -- PROGRAM ARGUMENTS...");
    return profile(arguments)->pass_on_status();
}

}  // namespace

Verb run_verb() {
    const auto arguments = std::make_shared<RunArguments>();
    return {
        .name = "run",
        .summary = "Run a program with the probes attached, record it, and print the report on stderr",
        .examples =
            "  pertoken run -- llama-completion -m model.gguf -p Hello -n 64\n"
            "  pertoken run -o server.ptk --every 10 -- llama-server -m model.gguf\n",
        .options =
            {
                {"-o,--output", "FILE", "Record here, replacing it. By default, a new pertoken.ptk or pertoken-N.ptk",
                 [arguments](const std::string& path) { arguments->output = path; }},
                flag("--no-record", arguments->no_record, "Write no recording", {"--output"}),
                {"--every", "N", "Time ops on every Nth step only, and report what timing costs",
                 [arguments](const std::string& text) {
                     arguments->every = parse_number("--every", text, 1, UINT32_MAX);
                 }},
                {"--step-on", "NAME", "For a program that marks no steps: the NVTX range, debug label or op that does",
                 [arguments](const std::string& name) {
                     if (name.empty()) throw Error("--step-on takes the name of a range, a label or an op");
                     arguments->step_on = name;
                 }},
                flag("--json", arguments->json, "Print the report as JSON"),
                requests_option(arguments->report),
                grouping_option(arguments->report),
                top_option(arguments->report),
                full_option(arguments->report),
                slow_option(arguments->report),
                reads_option(arguments->report),
                flag("--experts", arguments->report.experts, "Record the experts that ggml chooses, and show them"),
                bandwidth_option(arguments->facts),
            },
        .take_command = [arguments](std::vector<std::string> command) { arguments->command = std::move(command); },
        .run = [arguments] { return run(*arguments); },
    };
}

}  // namespace ptk
