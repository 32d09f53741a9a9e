#include "cli/options/arguments.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>

#include "trace/error.hpp"

namespace ptk {
namespace {

void add_verb(CLI::App& app, const Verb& verb) {
    CLI::App& parser = *app.add_subcommand(verb.name, verb.summary);
    // The list of verbs has the summaries alone; a verb's own help opens with its examples.
    parser.preparse_callback([&parser, &verb](size_t) { parser.description(verb.summary + "\n\n" + verb.examples); });
    for (const Option& option : verb.options) {
        const auto take_all = [&option](const CLI::results_t& values) {
            for (const std::string& value : values) option.take(value);
            return true;
        };
        CLI::Option* added = option.value_name.empty()
                                 ? parser.add_flag_callback(
                                       option.names, [&option] { option.take(""); }, option.help)
                                 : parser.add_option(option.names, take_all, option.help)->type_name(option.value_name);
        added->required(option.required);
        if (option.help.empty()) added->group("");
        if (option.many) added->expected(1, -1)->allow_extra_args();
        if (option.repeats) added->take_all();
        for (const std::string& other : option.excludes) added->excludes(other);
    }
    if (verb.take_command) parser.add_option("command", "The program and its arguments, after --")->type_name("...");
}

bool takes_value(const Verb& verb, const std::string& argument) {
    return std::any_of(verb.options.begin(), verb.options.end(), [&](const Option& option) {
        return !option.value_name.empty() && (',' + option.names + ',').find(',' + argument + ',') != std::string::npos;
    });
}

/// The parser would read meaning into a program's arguments, so it never sees them.
void split_off_command(const Verb& verb, std::vector<std::string>& arguments) {
    size_t end = 1;
    while (end < arguments.size() && arguments[end] != "--" && arguments[end].starts_with('-')) {
        end += takes_value(verb, arguments[end]) ? 2 : 1;
    }
    if (end >= arguments.size()) return;
    verb.take_command({arguments.begin() + static_cast<ptrdiff_t>(end + (arguments[end] == "--")), arguments.end()});
    arguments.resize(end);
}

}  // namespace

const Verb* parse_arguments(const std::vector<Verb>& verbs, std::vector<std::string> arguments) {
    CLI::App app{
        "Where each token's time went.\n\n"
        "  pertoken run -- llama-completion -m model.gguf -p Hello -n 64\n"
        "  pertoken report pertoken.ptk --by weight\n",
        "pertoken"};
    app.set_version_flag("--version", "pertoken " PERTOKEN_VERSION);
    app.require_subcommand(1);
    const Verb* chosen = nullptr;
    for (const Verb& verb : verbs) {
        add_verb(app, verb);
        if (!arguments.empty() && arguments[0] == verb.name) chosen = &verb;
    }
    if (chosen == nullptr && (arguments.empty() || !arguments[0].starts_with('-'))) {
        throw Error(
            (arguments.empty() ? "no command was given" : fmt::format("there is no command '{}'", arguments[0])) +
            ". See pertoken --help");
    }
    if (chosen != nullptr && chosen->take_command) split_off_command(*chosen, arguments);
    try {
        std::reverse(arguments.begin(), arguments.end());
        app.parse(arguments);
    } catch (const CLI::Success& done) {
        app.exit(done);
        return nullptr;
    } catch (const CLI::ParseError& error) {
        throw Error(
            fmt::format("{}. See pertoken {}--help", error.what(), chosen != nullptr ? chosen->name + ' ' : ""));
    }
    return chosen;
}

uint64_t parse_number(std::string_view option, std::string_view text, uint64_t least, uint64_t most) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc{} && end == text.data() + text.size() && value >= least && value <= most) return value;
    throw Error(fmt::format("{} takes a whole number from {}{}, not '{}'", option, least,
                            most == UINT64_MAX ? "" : fmt::format(" to {}", most), text));
}

}  // namespace ptk
