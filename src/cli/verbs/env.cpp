// pertoken env: prints the variables that attach the probes to a service or a container.
#include <fmt/core.h>

#include <filesystem>
#include <memory>

#include "cli/attach/attach.hpp"
#include "cli/io/printing.hpp"
#include "cli/verbs/verb.hpp"
#include "core/platform/platform.hpp"
#include "output/text/terminal.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

struct EnvArguments {
    Variables chosen;
    bool for_shell = false;
};

int print_variables(const EnvArguments& arguments) {
    const std::string libraries = library_folder();
    if (!can_be_listed(libraries)) {
        throw Error(
            fmt::format("cannot load the probes from {}: install pertoken in a folder whose path has no space, colon "
                        "or dollar sign",
                        libraries));
    }
    Variables variables = arguments.chosen;
    variables.merge(attach_variables(libraries));
    if (const char* folder = platform::environment("PERTOKEN_DIR"); *folder != '\0') {
        variables["PERTOKEN_DIR"] = std::filesystem::absolute(folder);
    }
    std::string out;
    for (const auto& [name, value] : variables) {
        if (printable(value) != value) throw Error(fmt::format("{} would hold a control character", name));
        out += arguments.for_shell ? fmt::format("export {}={}\n", name, shell_word(value))
                                   : fmt::format("{}={}\n", name, value);
    }
    print(stdout, out);
    for (const std::string& conflict : attach_conflicts()) complain(conflict);
    return 0;
}

}  // namespace

Verb env_verb() {
    const auto arguments = std::make_shared<EnvArguments>();
    return {
        .name = "env",
        .summary = "Print the variables that attach the probes to a service or a container",
        .examples =
            "  pertoken env --service chat --group-readable > /etc/default/llama-server\n"
            "  eval \"$(pertoken env --export)\"\n",
        .options =
            {
                {"--service", "NAME", "The engine's name in metrics. By default, its program's",
                 [arguments](const std::string& name) { arguments->chosen["PERTOKEN_SERVICE"] = name; }},
                {"--group-readable", "", "Let the engine's group read its telemetry",
                 [arguments](const std::string&) { arguments->chosen.emplace("PERTOKEN_GROUP_READABLE", "1"); }},
                {"--every", "N", "Time ops on every Nth step only",
                 [arguments](const std::string& text) {
                     arguments->chosen["PERTOKEN_EVERY"] = std::to_string(parse_number("--every", text, 1, UINT32_MAX));
                 }},
                flag("--export", arguments->for_shell, "Print commands for a shell, in place of NAME=value lines"),
            },
        .run = [arguments] { return print_variables(*arguments); },
    };
}

}  // namespace ptk
