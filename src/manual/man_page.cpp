#include "manual/manual.hpp"

namespace ptk::manual {
namespace {

/// Text that roff prints as it is, with the hyphens and quotes that a shell takes.
std::string roff(std::string text) {
    text = replaced(replaced(text, "\\", "\\e"), "-", "\\-");
    text = replaced(replaced(text, "'", "\\(aq"), "`", "\\(ga");
    return text.starts_with('.') ? "\\&" + text : text;
}

std::string bold(const std::string& text) { return "\\fB" + roff(text) + "\\fR"; }
std::string italic(const std::string& text) { return "\\fI" + roff(text) + "\\fR"; }

std::string value_of(const Option& option) {
    if (option.value_name.empty()) return "";
    return (is_positional(option) ? "" : " ") + italic(option.value_name) + (option.many ? "..." : "");
}

std::string synopsis(const Verb& verb) {
    std::string text = bold("pertoken " + verb.name) + " [" + italic("OPTION") + "]...";
    for (const Option& option : verb.options) {
        if (is_positional(option)) {
            text += option.required ? ' ' + value_of(option) : " [" + value_of(option) + ']';
        } else if (option.required) {
            text += ' ' + bold(split(option.names, ',').front()) + value_of(option);
        }
    }
    if (verb.take_command) text += ' ' + bold("--") + ' ' + italic("PROGRAM") + " [" + italic("ARGUMENT") + "]...";
    return text + '\n';
}

std::string entry(const Option& option) {
    const std::string names = is_positional(option) ? "" : bold(replaced(option.names, ",", ", "));
    std::string text = ".TP\n" + names + value_of(option) + '\n' + roff(option.help) + ".\n";
    for (const std::string& other : option.excludes) text += "Not with " + bold(other) + ".\n";
    if (option.repeats) text += "It may be given more than once.\n";
    return text;
}

std::string section(const Verb& verb) {
    std::string text = ".SS " + verb.name + '\n' + roff(verb.summary) + ".\n.PP\n.EX\n";
    for (const std::string& line : split(verb.examples, '\n')) text += roff(line) + '\n';
    text += ".EE\n";
    for (const Option& option : verb.options) text += entry(option);
    return text;
}

}  // namespace

Placeholders man_page(const std::vector<Verb>& verbs) {
    Placeholders placeholders;
    for (const Verb& verb : verbs) {
        placeholders["SYNOPSIS"] += synopsis(verb) + ".br\n";
        placeholders["COMMANDS"] += section(verb);
    }
    return placeholders;
}

}  // namespace ptk::manual
