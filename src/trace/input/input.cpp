#include "trace/input/input.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "trace/error.hpp"
#include "trace/foreign/foreign.hpp"
#include "trace/input/formats.hpp"
#include "trace/limits.hpp"
#include "trace/recording/reader.hpp"

namespace ptk {
namespace {

/// Takes the files of one run in turn.
class RunInput {
public:
    RunInput(const InputOptions& options, Sink& sink) : options_(options), sink_(sink), traces_(options.step_on) {}

    /// A file that the user named must be readable. One that lay in a folder need not.
    void add_stored(const std::string& path, bool was_named) {
        InputStream stored{path};
        const size_t read_before = files_read_;
        refusal_.reset();
        while (stored.next_file()) {
            if (!stored.is_archive()) {
                add(stored);
                continue;
            }
            InputStream member{InputStream::Member{stored}};
            if (member.next_file()) add(member);
        }
        if (was_named && files_read_ == read_before) throw refusal_.value_or(Error(stored.path() + " is empty"));
    }

    InputKind finish(const std::string& first_path) {
        if (!recording_.empty()) return InputKind::recording;
        if (files_read_ == 0) {
            throw known_refusal_.value_or(Error(fmt::format("{} holds no recording or trace", first_path)));
        }
        std::vector<std::string> notes;
        if (!left_out_.empty()) {
            constexpr size_t most_named = 5;
            const size_t more = left_out_.size() - std::min(left_out_.size(), most_named);
            left_out_.resize(left_out_.size() - more);
            notes.push_back(fmt::format("Left out, as no trace that pertoken can read: {}{}.",
                                        fmt::join(left_out_, ", "),
                                        more != 0 ? fmt::format(" and {} more", more) : ""));
        }
        std::move(traces_).deliver(sink_, std::move(notes), options_.on_progress);
        return InputKind::foreign_trace;
    }

private:
    void add(InputStream& file) {
        limits::files.check(++files_seen_);
        if (file.peek(1).empty()) return;
        const InputFormat format = format_of(file);
        try {
            if (format == InputFormat::recording) return add_recording(file);
            if (format == InputFormat::json) {
                traces_.add_json(file, options_.on_progress);
            } else if (format == InputFormat::sqlite) {
                traces_.add_nsight(file, options_.on_progress);
            } else {
                throw NotReadable{refusal_of(format, file.path()), format != InputFormat::unknown};
            }
        } catch (const NotReadable& error) {
            if (error.is_known_format) known_refusal_ = error;
            refusal_ = known_refusal_.value_or(error);
            left_out_.push_back(name_without_folders(file.path()));
            return;
        }
        if (!recording_.empty()) refuse_second(file);
        ++files_read_;
    }

    void add_recording(InputStream& file) {
        if (files_read_++ != 0) refuse_second(file);
        recording_ = file.path();
        read_recording(file, sink_, options_.on_progress);
    }

    [[noreturn]] void refuse_second(const InputStream& file) const {
        throw Error(
            fmt::format("{} is a recording, which holds a whole run and cannot be read with other files. Give one "
                        "file, or compare runs with pertoken diff",
                        recording_.empty() ? file.path() : recording_));
    }

    const InputOptions& options_;
    Sink& sink_;
    ForeignRun traces_;
    std::string recording_;
    size_t files_seen_ = 0;
    size_t files_read_ = 0;
    std::vector<std::string> left_out_;
    std::optional<Error> refusal_;
    std::optional<Error> known_refusal_;
};

}  // namespace

std::vector<std::string> files_of(std::span<const std::string> paths) {
    namespace fs = std::filesystem;
    std::vector<std::string> files;
    for (const std::string& path : paths) {
        std::error_code error;
        if (path == "-" || !fs::is_directory(path, error)) {
            files.push_back(path);
            continue;
        }
        const auto first = std::ssize(files);
        size_t entries = 0;
        for (fs::recursive_directory_iterator entry{path, error}, end; !error && entry != end; entry.increment(error)) {
            if (++entries > limits::files.most) {
                throw Error(fmt::format("cannot read {}: it has more than {} files. Give the folder of one run", path,
                                        limits::files.most));
            }
            if (entry->path().filename().native().starts_with('.')) {
                entry.disable_recursion_pending();
            } else if (std::error_code dangling; entry->is_regular_file(dangling)) {
                files.push_back(entry->path());
            }
        }
        if (error) throw Error(fmt::format("cannot read all of {}: {}", path, error.message()));
        std::sort(files.begin() + first, files.end());
    }
    return files;
}

InputKind read_input(std::span<const std::string> paths, const InputOptions& options, Sink& sink) try {
    RunInput run{options, sink};
    for (const std::string& path : files_of(paths)) run.add_stored(path, std::ranges::count(paths, path) != 0);
    return run.finish(paths.front());
} catch (const PastLimit& limit) {
    throw Error(fmt::format("cannot read {}: the trace passes a limit ({})", paths.front(), limit.what()));
}

bool may_be_input(const std::string& path) try {
    InputStream file{path};
    return file.next_file() && (file.is_archive() || format_of(file) <= InputFormat::sqlite);
} catch (const Error&) {
    return false;
}

}  // namespace ptk
