#include "cli/experiment/generated_text.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace ptk {
namespace {

Words words_in(std::istream&& text) { return {std::istream_iterator<std::string>{text}, {}}; }

Words prompt_of(const LlamaCommand& command) {
    std::error_code absent;
    const std::string file = command.value_of("--file").value_or("");
    if (std::filesystem::is_regular_file(file, absent)) return words_in(std::ifstream{file});
    return words_in(std::istringstream{command.value_of("--prompt").value_or("")});
}

}  // namespace

Words generated_words(const LlamaCommand& command, std::string output) {
    if (command.kind() != LlamaCommand::Kind::completion) return {};
    // llama-cli prints a banner, "> " and the prompt or its start, the reply, and a farewell.
    if (output.find("\navailable commands:") != std::string::npos) {
        output = output.substr(0, output.rfind("\nExiting..."));
        const size_t cut = output.find("(truncated)\n");
        output.erase(0, cut != std::string::npos ? output.find('\n', cut) : output.find("\n> ") + 2);
    }
    Words words = words_in(std::istringstream{output});
    const Words prompt = prompt_of(command);
    const auto [reply, unmatched] = std::ranges::mismatch(words, prompt);
    if (unmatched == prompt.end()) words.erase(words.begin(), reply);
    return words;
}

}  // namespace ptk
