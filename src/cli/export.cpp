// pertoken export: hands an input to other tools.
#include <fmt/core.h>

#include <memory>

#include "cli/input.hpp"
#include "cli/output_file.hpp"
#include "cli/printing.hpp"
#include "cli/shared_options.hpp"
#include "cli/verbs.hpp"
#include "output/export/csv.hpp"
#include "output/export/perfetto.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

struct ExportArguments {
    std::string path;
    std::string output;
    std::string format;
    std::string table;
    StepRange range;
    InputOptions input;
};

Option choice(const std::string& name, const std::string& first, const std::string& second, std::string& value,
              std::string help) {
    return {name, first + '|' + second, std::move(help), [=, &value](const std::string& text) {
                if (text != first && text != second) {
                    throw Error(fmt::format("{} takes {} or {}, not '{}'", name, first, second, text));
                }
                value = text;
            }};
}

int export_input(const ExportArguments& arguments) {
    if (arguments.format != "csv" && !arguments.table.empty()) throw Error("--table goes with --format csv");
    check_not_input(arguments.output, arguments.path, "-o");
    OutputFile output{arguments.output};
    const auto make = arguments.format == "perfetto" ? perfetto_trace : arguments.table == "ops" ? ops_csv : steps_csv;
    const auto exporter = make(arguments.range, [&](std::string_view bytes) { output.write(bytes); });
    read_with_progress(arguments.path, arguments.input, *exporter);
    check_range(arguments.range, exporter->total_steps(), arguments.path);
    exporter->finish();
    for (const std::string& remark : exporter->remarks()) complain(remark);
    return 0;
}

}  // namespace

Verb export_verb() {
    const auto arguments = std::make_shared<ExportArguments>();
    Option format = choice("--format", "perfetto", "csv", arguments->format, "A timeline for Perfetto, or a table");
    format.required = true;
    return {
        .name = "export",
        .summary = "Hand a recording or a trace to other tools",
        .examples =
            "  pertoken export pertoken.ptk --format perfetto -o run.pftrace --range 10:20\n"
            "  pertoken export pertoken.ptk --format csv -o steps.csv\n"
            "  pertoken export trace.json.gz --format csv --table ops -o ops.csv\n",
        .options =
            {
                {.names = "file",
                 .value_name = "FILE",
                 .help = "A .ptk recording, or a JSON trace of another tool",
                 .take = [arguments](const std::string& path) { arguments->path = path; },
                 .required = true},
                format,
                {.names = "-o,--output",
                 .value_name = "OUT",
                 .help = "Where to write, or - for stdout",
                 .take = [arguments](const std::string& path) { arguments->output = path; },
                 .required = true},
                choice("--table", "steps", "ops", arguments->table,
                       "What a CSV file has a row for. The default is steps"),
                range_option(arguments->range),
                step_on_option(arguments->input),
            },
        .run = [arguments] { return export_input(*arguments); },
    };
}

}  // namespace ptk
