#include <algorithm>

#include "manual/manual.hpp"

namespace ptk::manual {
namespace {

/// How one shell offers each kind of value.
struct Offers {
    const char* files;
    const char* folders;
    const char* pids;
    const char* before_choices;
    const char* after_choices;
    const char* nothing;
};

/// Chooses the completion for an option's value from the value's name in the help, such as FILE.
std::string offer(const Option& option, const Offers& offers) {
    const std::string& name = option.value_name;
    if (name == "FILE" || name == "OUT") return offers.files;
    if (name == "FOLDER") return offers.folders;
    if (name == "PID") return offers.pids;
    if (name.find('|') == std::string::npos) return offers.nothing;
    return offers.before_choices + replaced(name, "|", " ") + offers.after_choices;
}

std::string spaced_names(const Option& option) { return replaced(option.names, ",", " "); }

/// The names that are followed by a value, each after a space.
std::string names_with_values(const Verb& verb) {
    std::string names;
    for (const Option& option : verb.options) {
        if (!is_positional(option) && !option.value_name.empty()) names += ' ' + spaced_names(option);
    }
    return names;
}

std::string bash_case(const Verb& verb) {
    constexpr Offers offers{"_filedir", "_filedir -d", "_pids", "_pertoken_offer '", "'", ":"};
    std::string names = "--help";
    std::string values;
    std::string otherwise = "_pertoken_offer \"$options\"";
    for (const Option& option : verb.options) {
        if (is_positional(option)) {
            otherwise = offer(option, offers);
            continue;
        }
        names += ' ' + spaced_names(option);
        if (option.value_name.empty()) continue;
        values += "        " + replaced(option.names, ",", " | ") + ") " + offer(option, offers) + " ;;\n";
    }
    std::string text = "    " + verb.name + ")\n";
    if (verb.take_command) text += "        _pertoken_program" + names_with_values(verb) + " && return\n";
    text += "        options='" + names + "'\n        case $prev in\n" + values;
    text += "        *) if [[ $cur == -* ]]; then _pertoken_offer \"$options\"; else " + otherwise + "; fi ;;\n";
    return text + "        esac\n        ;;\n";
}

std::string zsh_quoted(const std::string& text) { return '\'' + replaced(text, "'", "'\\''") + '\''; }

/// For a part of a specification of _arguments.
std::string zsh_escaped(const std::string& text) {
    std::string escaped;
    for (const char letter : text) {
        if (letter == '\\' || letter == '[' || letter == ']' || letter == ':') escaped += '\\';
        escaped += letter;
    }
    return escaped;
}

bool excludes(const Option& option, const Option& other) {
    const std::vector<std::string> names = split(other.names, ',');
    return std::find_first_of(names.begin(), names.end(), option.excludes.begin(), option.excludes.end()) !=
           names.end();
}

/// The names that are no longer offered once `option` is given.
std::string zsh_exclusions(const Verb& verb, const Option& option) {
    std::string names;
    for (const Option& other : verb.options) {
        const bool is_excluded =
            &other == &option ? !option.repeats : excludes(option, other) || excludes(other, option);
        if (is_excluded && !is_positional(other)) names += (names.empty() ? "" : " ") + spaced_names(other);
    }
    return names.empty() ? "" : '(' + names + ')';
}

std::string zsh_case(const Verb& verb) {
    constexpr Offers offers{"_files", "_files -/", "_pids", "(", ")", " "};
    std::string text = "    " + verb.name + ")\n        _arguments -S $help";
    const auto add = [&text](const std::string& words) { text += " \\\n            " + zsh_quoted(words); };
    for (const Option& option : verb.options) {
        const bool is_flag = option.value_name.empty();
        const std::string value = is_flag ? "" : ':' + zsh_escaped(option.value_name) + ':' + offer(option, offers);
        if (is_positional(option)) {
            add((option.many ? "*" : "") + value);
            continue;
        }
        for (const std::string& name : split(option.names, ',')) {
            std::string words = zsh_exclusions(verb, option) + (option.repeats ? "*" : "") + name;
            if (!is_flag) words += name.starts_with("--") ? '=' : '+';
            add(words.append('[' + zsh_escaped(option.help) + ']').append(value));
        }
    }
    if (verb.take_command) {
        add("(-)1:program:_command_names -e");
        add("*::argument:_normal");
    }
    return text + "\n        ;;\n";
}

std::string fish_quoted(const std::string& text) {
    return '\'' + replaced(replaced(text, "\\", "\\\\"), "'", "\\'") + '\'';
}

std::string fish_lines(const Verb& verb) {
    constexpr Offers offers{
        " -rF", " -xa '(__fish_complete_directories)'", " -xa '(__fish_complete_pids)'", " -xa '", "'", " -x"};
    std::string text = "\ncomplete -c pertoken -n __fish_is_first_arg -a " + verb.name;
    text += " -d " + fish_quoted(verb.summary) + '\n';
    std::string condition = "__pertoken_verb_is " + verb.name;
    if (verb.take_command) {
        text += "complete -c pertoken -n '" + condition + "' -a '(__pertoken_offer_program" + names_with_values(verb) +
                ")'\n";
        condition += "; and not __pertoken_program" + names_with_values(verb) + " >/dev/null";
    }
    for (const Option& option : verb.options) {
        text += "complete -c pertoken -n '" + condition + '\'';
        if (is_positional(option)) {
            text += " -F\n";
            continue;
        }
        for (const std::string& name : split(option.names, ',')) {
            text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
        }
        if (!option.value_name.empty()) text += offer(option, offers);
        text += " -d " + fish_quoted(option.help) + '\n';
    }
    return text;
}

}  // namespace

Placeholders bash(const std::vector<Verb>& verbs) {
    Placeholders placeholders;
    for (const Verb& verb : verbs) {
        placeholders["VERBS"] += verb.name + ' ';
        placeholders["CASES"] += bash_case(verb);
    }
    return placeholders;
}

Placeholders zsh(const std::vector<Verb>& verbs) {
    Placeholders placeholders;
    for (const Verb& verb : verbs) {
        placeholders["VERBS"] += "    " + zsh_quoted(verb.name + ':' + verb.summary) + '\n';
        placeholders["CASES"] += zsh_case(verb);
    }
    return placeholders;
}

Placeholders fish(const std::vector<Verb>& verbs) {
    Placeholders placeholders;
    for (const Verb& verb : verbs) placeholders["VERBS"] += fish_lines(verb);
    return placeholders;
}

}  // namespace ptk::manual
