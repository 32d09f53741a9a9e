#include "analysis/tune/llama_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "trace/error.hpp"

namespace ptk {
namespace {

constexpr std::string_view what_is_tuned =
    "tune knows the settings of llama.cpp's llama-completion, llama-cli, llama-bench and llama-server. To compare two "
    "commands of any engine, use: pertoken diff --run 'A' --vs 'B'";

std::string program_of(const std::string& word) { return word.substr(word.rfind('/') + 1); }

/// llama.cpp takes --flash_attn for --flash-attn.
std::string with_dashes(std::string word) {
    if (word.starts_with("--")) std::ranges::replace(word, '_', '-');
    return word;
}

bool is_negative(const std::string& flag) { return flag.find("-no-") != std::string::npos; }

}  // namespace

size_t find_engine(const Words& words) {
    constexpr auto programs =
        std::to_array<std::string_view>({"llama", "llama-completion", "llama-cli", "llama-bench", "llama-server",
                                         "llama-speculative", "llama-speculative-simple"});
    for (size_t i = 0; i < words.size(); ++i) {
        const std::string program = program_of(words[i]);
        if (std::ranges::count(programs, program) != 0) return i;
        if (program == "ollama") {
            throw Error(
                "cannot tune Ollama itself. Tune llama-server on the file that 'ollama show --modelfile MODEL' names "
                "after FROM. The result gives the settings as Ollama spells them");
        }
        if (words[i].ends_with(".gguf")) return 0;
    }
    throw Error(fmt::format("cannot tune {}. {}", program_of(words[0]), what_is_tuned));
}

// A line is "-t,    --threads N      what it does": names, then a value after one space, then two spaces or more.
LlamaCommand::Options LlamaCommand::options_in(std::string_view help) {
    constexpr size_t deepest_indent = 2;
    Options options;
    std::istringstream lines{std::string{help}};
    for (std::string line; std::getline(lines, line);) {
        size_t at = line.find_first_not_of(' ');
        if (at > deepest_indent || line.compare(at, 3, "---") == 0) continue;
        Words names;
        size_t end = at;
        while (at != std::string::npos && line[at] == '-') {
            end = std::min(line.find_first_of(" ,", at), line.size());
            names.push_back(line.substr(at, end - at));
            at = line.find_first_not_of(" ,", end);
        }
        for (const std::string& name : names) options.try_emplace(name, OptionForm{names[0], at == end + 1});
    }
    return options;
}

LlamaCommand::LlamaCommand(Words words, std::string_view help)
    : words_(std::move(words)), engine_(find_engine(words_)), options_(std::make_shared<Options>(options_in(help))) {
    if (!accepts("--ubatch-size")) {
        throw Error(fmt::format("cannot tune {}: its --help does not list llama.cpp's options. {}",
                                program_of(words_[engine_]), what_is_tuned));
    }
    if (accepts("--port")) kind_ = Kind::server;
    if (accepts("--repetitions")) kind_ = Kind::bench;
    check_tunable();
}

void LlamaCommand::check_tunable() const {
    const auto has = [this](const char* option) { return value_of(option).has_value(); };
    const auto refuse = [](std::string_view why) { throw Error(fmt::format("cannot tune this command: {}", why)); };
    if (kind_ == Kind::bench) {
        for (const char* option : {"-m", "-t", "-b", "-ub", "-fa", "-ctk", "-ctv", "-ngl"}) {
            const std::string value = value_of(option).value_or("");
            const bool is_range = option != std::string_view{"-m"} && value.find('-', 1) != std::string::npos;
            if (places_of(option).size() > 1 || value.find(',') != std::string::npos || is_range) {
                refuse(fmt::format("it has several values for {}. Give it the one to start from", option));
            }
        }
    }
    if (kind_ != Kind::completion) return;
    // Only llama-completion has a mode that is not a chat.
    const bool chats = has("--conversation") || !accepts("--interactive");
    if (has("--interactive") || has("--interactive-first")) {
        refuse("it is interactive, and tune must run it many times. Leave out -i and -if");
    }
    if (chats && accepts("--single-turn") && !has("--single-turn")) {
        refuse("it is an interactive chat, and tune must run it many times. Add -st, and a prompt with -p or -f");
    }
    if (has("--prompt-cache")) refuse("with --prompt-cache, each run would change the next one. Leave that out");
}

std::vector<size_t> LlamaCommand::places_of(const std::string& option) const {
    std::vector<size_t> places;
    const auto wanted = options_->find(option);
    for (size_t i = engine_ + 1; wanted != options_->end() && i < words_.size(); ++i) {
        const auto found = options_->find(with_dashes(words_[i]));
        if (found == options_->end()) continue;
        if (found->second.has_value && i + 1 == words_.size()) break;
        // A flag and its opposite share a line of the help.
        const bool same_sense = found->second.has_value || is_negative(found->first) == is_negative(option);
        if (found->second.name == wanted->second.name && same_sense) places.push_back(i);
        i += found->second.has_value;
    }
    return places;
}

std::optional<std::string> LlamaCommand::value_of(const std::string& option) const {
    const std::vector<size_t> places = places_of(option);
    if (places.empty()) return std::nullopt;
    return options_->at(option).has_value ? words_[places.back() + 1] : "";
}

LlamaCommand LlamaCommand::without(const std::string& option) const {
    LlamaCommand edited = *this;
    for (std::vector<size_t> places = places_of(option); !places.empty(); places.pop_back()) {
        const auto first = edited.words_.begin() + static_cast<ptrdiff_t>(places.back());
        edited.words_.erase(first, first + 1 + options_->at(option).has_value);
    }
    return edited;
}

std::optional<LlamaCommand> LlamaCommand::with(const Words& options) const {
    LlamaCommand edited = *this;
    for (size_t i = 0; i < options.size(); ++i) {
        const std::string& option = options[i];
        if (!accepts(option)) return std::nullopt;
        const bool has_value = options_->at(option).has_value;
        if (has_value && ++i == options.size()) return std::nullopt;
        const std::vector<size_t> places = edited.places_of(option);
        if (places.empty()) {
            edited.words_.push_back(option);
            if (has_value) edited.words_.push_back(options[i]);
        }
        for (const size_t place : places) {
            if (has_value) edited.words_[place + 1] = options[i];
        }
    }
    return edited;
}

LlamaCommand LlamaCommand::for_trial() const {
    LlamaCommand edited = *this;
    const auto add = [&edited](const Words& option) {
        if (!edited.value_of(option[0])) edited = edited.with(option).value_or(edited);
    };
    if (kind_ == Kind::bench) add({"--repetitions", "1"});
    if (kind_ != Kind::completion) return edited;
    add({"--seed", "1"});
    // These leave only the generated text on its output.
    for (const char* flag : {"--no-display-prompt", "--no-show-timings", "--simple-io"}) add({flag});
    return edited;
}

}  // namespace ptk
