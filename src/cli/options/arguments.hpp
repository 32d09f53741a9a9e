// Verbs and their options, as data. Only arguments.cpp sees the parsing library, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ptk {

struct Option {
    /// "-o,--output", or a bare word for a positional argument.
    std::string names;
    /// What help calls its value. Empty for a flag.
    std::string value_name;
    /// Without any, the option is private to this project's own packages, and is listed nowhere.
    std::string help;
    /// Called for each value, or with "" for a flag. It throws Error to refuse one.
    std::function<void(const std::string&)> take;
    bool required = false;
    bool many = false;
    /// It may be given more than once, with one value each time.
    bool repeats = false;
    /// Options that cannot be given with it, by a name each. They must come earlier in the verb's list.
    std::vector<std::string> excludes;
};

struct Verb {
    std::string name;
    std::string summary;
    /// Shown first in its help, one command a line.
    std::string examples;
    std::vector<Option> options;
    /// If set, takes everything from "--" or the first positional argument on, unparsed.
    std::function<void(std::vector<std::string>)> take_command;
    /// Returns the exit code, or throws Error.
    std::function<int()> run;
};

/// The verb to run, with its options taken; or null after help or the version has been printed. Throws Error.
const Verb* parse_arguments(const std::vector<Verb>& verbs, std::vector<std::string> arguments);

inline Option flag(std::string names, bool& value, std::string help, std::vector<std::string> excludes = {}) {
    return {.names = std::move(names),
            .help = std::move(help),
            .take = [&value](const std::string&) { value = true; },
            .excludes = std::move(excludes)};
}

inline Option required_text(std::string names, std::string value_name, std::string& value, std::string help) {
    return {std::move(names), std::move(value_name), std::move(help),
            [&value](const std::string& text) { value = text; }, true};
}

/// Throws an Error that names `option` unless `text` is a whole number within the bounds.
uint64_t parse_number(std::string_view option, std::string_view text, uint64_t least = 0, uint64_t most = UINT64_MAX);

}  // namespace ptk
