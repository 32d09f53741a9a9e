// A command line of one of llama.cpp's programs, read and edited with the help that this very build prints.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptk {

using Words = std::vector<std::string>;

/// Where the engine's own words begin, after any wrapper such as taskset. For a script that passes its arguments on to
/// a model, that is 0. Throws an Error that says why, if it is plain from the words that the command cannot be tuned.
size_t find_engine(const Words& words);

class LlamaCommand {
public:
    enum class Kind : uint8_t { completion, bench, server };

    /// `help` is what the command printed with --help. Throws an Error that says why it cannot be tuned.
    LlamaCommand(Words words, std::string_view help);

    const Words& words() const { return words_; }
    Kind kind() const { return kind_; }

    /// Options go by any of their names.
    bool accepts(const std::string& option) const { return options_->contains(option); }
    /// The value that the command gives it, which is "" for a flag.
    std::optional<std::string> value_of(const std::string& option) const;

    /// With these options in place of its own of the same meaning. Nothing if this build lacks one of them.
    std::optional<LlamaCommand> with(const Words& options) const;
    LlamaCommand without(const std::string& option) const;

    /// With what makes runs repeat, and shorter where their mix stays the same. The user is never given this.
    LlamaCommand for_trial() const;

private:
    struct OptionForm {
        std::string name;  ///< the first of its names
        bool has_value = false;
    };
    using Options = std::map<std::string, OptionForm>;

    static Options options_in(std::string_view help);
    /// The indices of the words that are this option.
    std::vector<size_t> places_of(const std::string& option) const;
    void check_tunable() const;

    Words words_;
    size_t engine_;
    std::shared_ptr<const Options> options_;
    Kind kind_ = Kind::completion;
};

}  // namespace ptk
