// pertoken export: hands an input to other tools.
#include <memory>

#include "cli/io/input.hpp"
#include "cli/io/output_file.hpp"
#include "cli/io/printing.hpp"
#include "cli/options/shared_options.hpp"
#include "cli/verbs/verb.hpp"
#include "output/export/csv.hpp"
#include "output/export/perfetto.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

enum class Format : uint8_t { perfetto, csv };
enum class Table : uint8_t { steps, ops, requests };

struct ExportArguments {
    std::vector<std::string> paths;
    std::string output;
    Format format{};
    std::optional<Table> table;
    StepRange range;
    InputOptions input;
};

int export_input(const ExportArguments& arguments) {
    if (arguments.format != Format::csv && arguments.table) throw Error("--table goes with --format csv");
    check_not_input(arguments.output, arguments.paths, "-o");
    OutputFile output{arguments.output};
    const auto make = arguments.format == Format::perfetto ? perfetto_trace
                      : arguments.table == Table::ops      ? ops_csv
                      : arguments.table == Table::requests ? requests_csv
                                                           : steps_csv;
    const auto exporter = make(arguments.range, [&](std::string_view bytes) { output.write(bytes); });
    read_with_progress(arguments.paths, arguments.input, *exporter);
    check_range(arguments.range, exporter->total_steps(), arguments.paths.front());
    exporter->finish();
    output.finish();
    for (const std::string& remark : exporter->remarks()) complain(remark);
    return 0;
}

}  // namespace

Verb export_verb() {
    const auto arguments = std::make_shared<ExportArguments>();
    Option format = choice_option("--format", {"perfetto", "csv"}, "A timeline for Perfetto, or a table",
                                  [arguments](size_t index) { arguments->format = static_cast<Format>(index); });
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
                input_option(arguments->paths),
                format,
                required_text("-o,--output", "OUT", arguments->output, "Where to write, or - for stdout"),
                choice_option("--table", {"steps", "ops", "requests"},
                              "What a CSV file has a row for. The default is steps",
                              [arguments](size_t index) { arguments->table = static_cast<Table>(index); }),
                range_option(arguments->range),
                step_on_option(arguments->input),
            },
        .run = [arguments] { return export_input(*arguments); },
    };
}

}  // namespace ptk
