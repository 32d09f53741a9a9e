// pertoken diff: what changed between two sets of runs, and whether it is more than noise.
#include <fmt/core.h>
#include <unistd.h>

#include <memory>

#include "analysis/diff/gate.hpp"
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

struct DiffArguments {
    std::vector<std::string> before;
    std::vector<std::string> after;
    std::vector<Gate> gates;
    bool json = false;
    bool markdown = false;
    std::optional<std::string> html;
    InputOptions input;
    StepRange range;
    ReportOptions report;
};

/// Which runs a page shows is known only after all are read, and a pipe cannot be read again. By name.
using PageRuns = std::map<std::string, std::string>;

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

int diff(DiffArguments arguments) {
    if (arguments.after.empty()) {
        if (arguments.before.size() != 2) {
            throw Error("diff takes two files, or two lists with --vs between them: pertoken diff A... --vs B...");
        }
        arguments.after.push_back(arguments.before.back());
        arguments.before.pop_back();
    }
    for (const auto* side : {&arguments.before, &arguments.after}) {
        check_not_input(arguments.html.value_or(""), *side, "--html");
    }
    PageRuns page_runs;
    std::vector<RunFigures> before = read_side(arguments.before, arguments, page_runs);
    Diff diff = compare(std::move(before), read_side(arguments.after, arguments, page_runs));
    for (const Gate& gate : arguments.gates) diff.gates.push_back(check_gate(diff, gate));
    const int status = diff.failed() ? gate_failed : 0;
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
