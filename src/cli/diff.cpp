// pertoken diff: what changed between two sets of runs, and whether it is more than noise.
#include <unistd.h>

#include <memory>

#include "analysis/diff/gate.hpp"
#include "cli/input.hpp"
#include "cli/printing.hpp"
#include "cli/shared_options.hpp"
#include "cli/verbs.hpp"
#include "output/diff/forms.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

constexpr int gate_failed = 1;

struct DiffArguments {
    std::vector<std::string> before;
    std::vector<std::string> after;
    std::vector<Gate> gates;
    bool json = false;
    bool markdown = false;
    InputOptions input;
    StepRange range;
    ReportOptions report;
};

RunFigures read_run(const std::string& path, const DiffArguments& arguments) {
    StepBatches batches;
    const auto observe = [&](const Catalog&, const Step& step, const StepRecord& record, const Ledger& ledger) {
        batches.add(step, record, ledger);
    };
    Analyzer analyzer{{.range = arguments.range, .observe = observe}};
    read_with_progress(path, arguments.input, analyzer);
    const Report report = analyzer.finish();
    check_range(arguments.range, report.total_steps, path);
    return figures_of(path, report, batches, arguments.report.grouping);
}

std::vector<RunFigures> read_side(const std::vector<std::string>& paths, const DiffArguments& arguments) {
    std::vector<RunFigures> runs;
    runs.reserve(paths.size());
    for (const std::string& path : paths) runs.push_back(read_run(path, arguments));
    return runs;
}

int diff(DiffArguments arguments) {
    if (arguments.after.empty()) {
        if (arguments.before.size() != 2) {
            throw Error("diff takes two files, or two lists with --vs between them: pertoken diff A... --vs B...");
        }
        arguments.after.push_back(arguments.before.back());
        arguments.before.pop_back();
    }
    std::vector<RunFigures> before = read_side(arguments.before, arguments);
    Diff diff = compare(std::move(before), read_side(arguments.after, arguments));
    for (const Gate& gate : arguments.gates) diff.gates.push_back(check_gate(diff, gate));
    const std::optional<size_t> top = arguments.report.top;
    print(stdout, arguments.json       ? json_diff(diff)
                  : arguments.markdown ? markdown_diff(diff, top)
                                       : text_diff(diff, top, Terminal::of(STDOUT_FILENO)));
    return diff.failed() ? gate_failed : 0;
}

}  // namespace

Verb diff_verb() {
    const auto arguments = std::make_shared<DiffArguments>();
    return {
        .name = "diff",
        .summary = "Say what changed between runs, and whether it is more than noise",
        .examples =
            "  pertoken diff before.ptk after.ptk\n"
            "  pertoken diff main-*.ptk --vs branch-*.ptk --max-regression 5% --markdown\n"
            "  pertoken diff before.ptk after.ptk --max-regression dispatches=0%\n",
        .options =
            {
                {.names = "before",
                 .value_name = "FILE",
                 .help = "The runs before the change: recordings, or traces of other tools",
                 .take = [arguments](const std::string& path) { arguments->before.push_back(path); },
                 .required = true,
                 .many = true},
                {.names = "--vs",
                 .value_name = "FILE",
                 .help = "The runs after it. Two files need no --vs",
                 .take = [arguments](const std::string& path) { arguments->after.push_back(path); },
                 .many = true},
                {.names = "--max-regression",
                 .value_name = "[METRIC=]N%",
                 .help = "Exit with 1 if the time per token, or a count, rose by more than this. May be repeated",
                 .take = [arguments](const std::string& text) { arguments->gates.push_back(parse_gate(text)); },
                 .repeats = true},
                flag("--json", arguments->json, "Print JSON"),
                {.names = "--markdown",
                 .help = "Print Markdown, for a pull request",
                 .take = [arguments](const std::string&) { arguments->markdown = true; },
                 .excludes = {"--json"}},
                grouping_option(arguments->report),
                top_option(arguments->report),
                range_option(arguments->range),
                step_on_option(arguments->input),
            },
        .run = [arguments] { return diff(*arguments); },
    };
}

}  // namespace ptk
