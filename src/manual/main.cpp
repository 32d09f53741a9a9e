// pertoken_write_manual FORM VERSION TEMPLATE OUTPUT, which only the build runs.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "cli/verbs/all.hpp"
#include "manual/manual.hpp"

namespace ptk::manual {

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    for (size_t start = 0; start < text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        parts.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

namespace {

/// Without the private options, which have no help.
std::vector<Verb> public_verbs() {
    std::vector<Verb> verbs = all_verbs();
    for (Verb& verb : verbs) std::erase_if(verb.options, [](const Option& option) { return option.help.empty(); });
    return verbs;
}

void write(const std::string& form, const std::string& version, const std::string& source, const std::string& target) {
    const std::map<std::string, decltype(&man_page)> forms{
        {"man", man_page}, {"bash", bash}, {"zsh", zsh}, {"fish", fish}};
    Placeholders placeholders = forms.at(form)(public_verbs());
    placeholders["VERSION"] = version;

    std::ostringstream frame;
    if (!(frame << std::ifstream{source}.rdbuf())) throw std::runtime_error("cannot read " + source);
    std::string text = frame.str();
    for (auto& [name, filling] : placeholders) {
        if (filling.ends_with('\n')) filling.pop_back();
        const std::string placeholder = '@' + name + '@';
        text = replaced(text, placeholder, filling);
    }
    if (!(std::ofstream{target} << text << std::flush)) throw std::runtime_error("cannot write " + target);
}

}  // namespace
}  // namespace ptk::manual

int main(int argc, char** argv) {
    try {
        if (argc != 5) throw std::runtime_error("expected man|bash|zsh|fish VERSION TEMPLATE OUTPUT");
        ptk::manual::write(argv[1], argv[2], argv[3], argv[4]);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "pertoken_write_manual: %s\n", error.what());
        return 2;
    }
}
