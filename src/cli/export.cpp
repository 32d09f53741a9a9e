// pertoken export: hands an input to other tools.
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <optional>

#include "cli/input.hpp"
#include "cli/printing.hpp"
#include "cli/shared_options.hpp"
#include "cli/verbs.hpp"
#include "output/export/csv.hpp"
#include "output/export/perfetto.hpp"
#include "trace/error.hpp"
#include "trace/file.hpp"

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

bool are_one_file(const std::string& a, const std::string& b) {
    struct stat first {};
    struct stat second {};
    return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/// Opens its file only when there is something to write, so that an unreadable input spoils no existing one.
class Output {
public:
    explicit Output(std::string path) : path_(std::move(path)) {}

    void write(std::string_view bytes) {
        if (path_ != "-" && !file_) file_ = File::replace(path_);
        // Names are exported as they are, escape sequences and all.
        if (isatty(file_ ? file_->descriptor() : STDOUT_FILENO) == 1) {
            throw Error("the output is a terminal. Export to a file or a pipe");
        }
        return file_ ? file_->write(bytes) : print(stdout, bytes);
    }

private:
    std::string path_;
    std::optional<File> file_;
};

int export_input(const ExportArguments& arguments) {
    if (arguments.format != "csv" && !arguments.table.empty()) throw Error("--table goes with --format csv");
    if (are_one_file(arguments.path, arguments.output)) {
        throw Error(fmt::format("{} is the input. Give -o another file", arguments.output));
    }
    Output output{arguments.output};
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
