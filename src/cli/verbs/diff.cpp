// pertoken diff: what changed between two sets of runs, and whether it is more than noise.
#include <fmt/core.h>
#include <unistd.h>

#include <memory>

#include "analysis/diff/gate.hpp"
#include "cli/experiment/diff_runs.hpp"
#include "cli/experiment/trials.hpp"
#include "cli/io/input.hpp"
#include "cli/io/output_file.hpp"
#include "cli/io/printing.hpp"
#include "cli/options/shared_options.hpp"
#include "cli/verbs/verb.hpp"
#include "output/diff/forms.hpp"
#include "output/html/page.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

constexpr int gate_failed = 1;
constexpr int gate_undecided = 3;

struct DiffArguments {
    std::vector<std::string> before;
    std::vector<std::string> after;
    std::optional<std::string> run;
    /// 0 if it is not given.
    int64_t budget_ns = 0;
    std::vector<Gate> gates;
    bool json = false;
    bool markdown = false;
    std::optional<std::string> html;
    InputOptions input;
    StepRange range;
    ReportOptions report;
};

/// Only the plain text has paths as they were typed. The other forms get passed on, and so hold no folders.
std::string name_of_run(const std::string& path, const DiffArguments& arguments, const PageRuns& earlier) {
    if (!arguments.json && !arguments.markdown && !arguments.html) return path;
    const std::string file = page_source({&path, 1}, {}).name;
    std::string name = file;
    for (int number = 2; earlier.contains(name); ++number) name = fmt::format("{} ({})", file, number);
    return name;
}

RunFigures read_run(const std::string& path, const DiffArguments& arguments, PageRuns& page_runs) {
    StepBatches batches;
    KeptSteps kept;
    const auto observe = [&](const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger& ledger) {
        batches.add(step, record, ledger);
        if (arguments.html) kept.add(catalog, step, record);
    };
    Analyzer analyzer{{.range = arguments.range, .observe = observe}};
    read_with_progress({&path, 1}, arguments.input, analyzer);
    const Report report = analyzer.finish();
    check_range(arguments.range, report.total_steps, path);
    const std::string name = name_of_run(path, arguments, page_runs);
    const PageSource source{name, page_source({&path, 1}, arguments.input).command};
    page_runs[name] = arguments.html ? diff_page_run(source, report, kept) : "";
    return figures_of(name, report, batches, arguments.report.grouping);
}

std::vector<RunFigures> read_side(const std::vector<std::string>& paths, const DiffArguments& arguments,
                                  PageRuns& page_runs) {
    std::vector<RunFigures> runs;
    runs.reserve(paths.size());
    for (const std::string& path : paths) runs.push_back(read_run(path, arguments, page_runs));
    return runs;
}

Diff diff_files(DiffArguments arguments, PageRuns& page_runs) {
    if (arguments.budget_ns != 0) throw Error("--budget is for --run, which makes the runs itself");
    if (arguments.before.empty() || (arguments.after.empty() && arguments.before.size() != 2)) {
        throw Error(
            "diff takes two files, two lists with --vs between them, or two commands: pertoken diff --run 'A' --vs "
            "'B'");
    }
    if (arguments.after.empty()) {
        arguments.after.push_back(arguments.before.back());
        arguments.before.pop_back();
    }
    for (const auto* side : {&arguments.before, &arguments.after}) {
        check_not_input(arguments.html.value_or(""), *side, "--html");
    }
    std::vector<RunFigures> before = read_side(arguments.before, arguments, page_runs);
    Diff diff = compare(std::move(before), read_side(arguments.after, arguments, page_runs));
    diff.gates = check_gates(diff, arguments.gates);
    return diff;
}

std::optional<Diff> diff_commands(const DiffArguments& arguments, const std::string& before, PageRuns& page_runs) {
    if (!arguments.before.empty() || arguments.after.size() != 1) {
        throw Error("--run and --vs take one command each, in quotes: pertoken diff --run 'A' --vs 'B'");
    }
    return diff_by_running({.commands = {before, arguments.after[0]},
                            .gates = arguments.gates,
                            .budget_ns = arguments.budget_ns != 0 ? arguments.budget_ns : default_budget_ns,
                            .range = arguments.range,
                            .step_on = arguments.input.step_on,
                            .grouping = arguments.report.grouping,
                            .makes_page = arguments.html.has_value()},
                           page_runs);
}

int diff(const DiffArguments& arguments) {
    PageRuns page_runs;
    const std::optional<Diff> result =
        arguments.run ? diff_commands(arguments, *arguments.run, page_runs) : diff_files(arguments, page_runs);
    if (!result) {
        complain("undecided: the commands did not both end in time. Each must end by itself. Raise --budget");
        return gate_undecided;
    }
    const Diff& diff = *result;
    const int status = diff.failed() ? gate_failed : arguments.run && diff.undecided() ? gate_undecided : 0;
    if (arguments.html) {
        OutputFile{*arguments.html}.finish(diff_page(diff, page_runs.at(run_to_show(diff, diff.sides.before).name),
                                                     page_runs.at(run_to_show(diff, diff.sides.after).name)));
        if (arguments.html == "-") return status;
    }
    const std::optional<size_t> top = arguments.report.top;
    print(stdout, arguments.json       ? json_diff(diff)
                  : arguments.markdown ? markdown_diff(diff, top)
                                       : text_diff(diff, top, Terminal::of(STDOUT_FILENO)));
    return status;
}

}  // namespace

Verb diff_verb() {
    const auto arguments = std::make_shared<DiffArguments>();
    return {
        .name = "diff",
        .summary = "Say what changed between runs, and whether it is more than noise",
        .examples =
            "  pertoken diff before.ptk after.ptk\n"
            "  pertoken diff --run './old -n 128' --vs './new -n 128' --max-regression 5% --markdown\n"
            "  pertoken diff before.ptk after.ptk --max-regression dispatches=0%\n",
        .options =
            {
                {.names = "before",
                 .value_name = "FILE",
                 .help = "The runs before the change: recordings, or traces of other tools",
                 .take = [arguments](const std::string& path) { arguments->before.push_back(path); },
                 .many = true},
                {.names = "--vs",
                 .value_name = "FILE",
                 .help = "The runs after it, or with --run its command. Two files need no --vs",
                 .take = [arguments](const std::string& path) { arguments->after.push_back(path); },
                 .many = true},
                {"--run", "COMMAND", "Run this and the command of --vs in turn, until their difference is known",
                 [arguments](const std::string& command) { arguments->run = command; }},
                budget_option(arguments->budget_ns),
                {.names = "--max-regression",
                 .value_name = "[METRIC=]N%",
                 .help = "Exit with 1 if the time per token, or a count, rose by more than this. May be repeated",
                 .take = [arguments](const std::string& text) { arguments->gates.push_back(parse_gate(text)); },
                 .repeats = true},
                flag("--json", arguments->json, "Print JSON"),
                flag("--markdown", arguments->markdown, "Print Markdown, for a pull request", {"--json"}),
                html_option(arguments->html),
                grouping_option(arguments->report),
                top_option(arguments->report),
                range_option(arguments->range),
                step_on_option(arguments->input),
            },
        .run = [arguments] { return diff(*arguments); },
    };
}

}  // namespace ptk
