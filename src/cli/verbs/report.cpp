// pertoken report: explains a recording.
#include <fmt/core.h>

#include <memory>

#include "analysis/report/analyzer.hpp"
#include "cli/io/input.hpp"
#include "cli/io/output_file.hpp"
#include "cli/io/printing.hpp"
#include "cli/options/shared_options.hpp"
#include "cli/verbs/verb.hpp"
#include "output/html/page.hpp"
#include "output/words/units.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

struct ReportArguments {
    std::vector<std::string> paths;
    bool json = false;
    std::optional<std::string> html;
    InputOptions input;
    AnalysisOptions analysis;
    ReportOptions report;
};

int report(const ReportArguments& arguments) {
    KeptSteps kept;
    AnalysisOptions analysis = arguments.analysis;
    if (arguments.html) {
        check_not_input(*arguments.html, arguments.paths, "--html");
        analysis.observe = [&kept](const Catalog& catalog, const Step& step, const StepRecord& record, const Ledger&) {
            kept.add(catalog, step, record);
        };
    }
    Analyzer analyzer{std::move(analysis)};
    read_with_progress(arguments.paths, arguments.input, analyzer);
    const Report report = analyzer.finish();
    check_range(arguments.analysis.range, report.total_steps, arguments.paths.front());
    if (const auto number = arguments.report.request; number && *number >= report.requests.size()) {
        throw Error(fmt::format("{} has {}, numbered from 0, and so no request {}", arguments.paths.front(),
                                counted(report.requests.size(), "request"), *number));
    }
    if (arguments.html) {
        OutputFile{*arguments.html}.finish(report_page(page_source(arguments.paths, arguments.input), report, kept));
    }
    if (arguments.html != "-") print_report(stdout, report, arguments.report, arguments.json);
    return 0;
}

}  // namespace

Verb report_verb() {
    const auto arguments = std::make_shared<ReportArguments>();
    const auto take_step = [arguments](const std::string& text) {
        const uint64_t index = parse_number("--step", text);
        arguments->analysis.range = {index, index};
        arguments->analysis.keep_detail = true;
    };
    const auto take_request = [arguments](const std::string& text) {
        arguments->report.request = parse_number("--request", text);
    };
    return {
        .name = "report",
        .summary = "Explain a recording, or a trace of another tool",
        .examples =
            "  pertoken report pertoken.ptk --by weight\n"
            "  pertoken report pertoken.ptk --step 10\n"
            "  pertoken report server.ptk --requests\n"
            "  pertoken report pertoken.ptk --html run.html\n"
            "  pertoken report pertoken.ptk --json --steps\n"
            "  pertoken report rank0.pt.trace.json.gz rank1.pt.trace.json.gz\n"
            "  pertoken report nsight.sqlite\n",
        .options =
            {
                input_option(arguments->paths),
                flag("--json", arguments->json, "Print JSON"),
                html_option(arguments->html),
                flag("--steps", arguments->report.steps, "List every step too"),
                requests_option(arguments->report),
                grouping_option(arguments->report),
                top_option(arguments->report),
                full_option(arguments->report),
                slow_option(arguments->report),
                reads_option(arguments->report),
                flag("--experts", arguments->report.experts, "Show each layer's experts and cache hit rates"),
                bandwidth_option(arguments->analysis.facts),
                range_option(arguments->analysis.range),
                step_on_option(arguments->input),
                {.names = "--step",
                 .value_name = "N",
                 .help = "Show one step, with every op and span in it",
                 .take = take_step,
                 .excludes = {"--range"}},
                {.names = "--request",
                 .value_name = "N",
                 .help = "Explain where one request's time went",
                 .take = take_request,
                 .excludes = {"--range", "--step"}},
            },
        .run = [arguments] { return report(*arguments); },
    };
}

}  // namespace ptk
