// simdjson takes only whole, valid documents. So the array of events is cut into runs, at commas that seem to lie
// between two events. If a run parses, that guess was right. The events of a run that fails, and those after the last
// run, go one by one through repair_value().
#include "trace/foreign/json/chrome_json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "trace/error.hpp"
#include "trace/foreign/json/json_repair.hpp"
#include "trace/foreign/json/text_stream.hpp"
#include "trace/limits.hpp"

namespace ptk::foreign {
namespace {

/// Small enough for a run and simdjson's index of it to stay in the cache.
constexpr size_t run_size = size_t{128} * 1024;
/// Room before the text in the buffer, for a run's opening bracket.
constexpr size_t front = 1;
constexpr size_t max_borders_tried = 256;

/// Thrown when the text ends inside the trace.
struct CutOff {
    uint64_t offset;
};

class Reader {
public:
    Reader(InputStream& file, const EventHandler& on_events)
        : path_(file.path()), stream_(file), on_events_(on_events) {}

    ChromeFile run() {
        try {
            read_more();
            constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
            if (unread().starts_with(byte_order_mark)) at_ += byte_order_mark.size();
            if (peek() == '{') {
                read_object();
            } else {
                read_events();
            }
            if (skip_spaces()) fail("the end of the file");
        } catch (const CutOff& cut) {
            result_.cut_at = cut.offset;
        }
        if (!has_events_) {
            throw Error(
                fmt::format("cannot read {}: it is not a trace, or is cut off: there is no \"traceEvents\" array "
                            "up to its end at byte {}",
                            path_, text_read_));
        }
        return std::move(result_);
    }

private:
    std::string_view unread() const { return {buffer_.data() + at_, end_ - at_}; }
    /// The text for the next run. It is capped, since after one long value the buffer holds far more than a run should.
    std::string_view next_run() const { return unread().substr(0, 2 * run_size); }
    uint64_t offset() const { return text_read_ - (end_ - at_); }

    /// Reads more text after what is unread. The amount grows with what is unread, up to the limit on one value's size.
    /// Returns whether there was more.
    bool read_more() {
        const size_t kept = end_ - at_;
        const size_t wanted = std::max<size_t>(run_size, std::min<size_t>(kept, limits::value_bytes.most - kept));
        buffer_.resize(std::max(buffer_.size(), front + kept + wanted + FieldReader::padding));
        std::memmove(&buffer_[front], &buffer_[at_], kept);
        const size_t count = stream_.read({&buffer_[front + kept], wanted});
        at_ = front;
        end_ = front + kept + count;
        text_read_ += count;
        return count > 0;
    }

    /// Returns whether any text follows. A crash can leave zeros in place of a file's end.
    bool skip_spaces() {
        do {
            while (at_ < end_ && (is_json_space(buffer_[at_]) || buffer_[at_] == '\0')) ++at_;
        } while (at_ == end_ && read_more());
        return at_ < end_;
    }

    char peek() {
        if (!skip_spaces()) throw CutOff{offset()};
        return buffer_[at_];
    }

    bool take(char wanted) {
        if (peek() != wanted) return false;
        ++at_;
        return true;
    }

    [[noreturn]] void fail(std::string_view expected) const {
        const auto found = static_cast<uint8_t>(buffer_[at_]);
        throw Error(fmt::format(
            "cannot read {}: expected {} at byte {}{}, but found {}", path_, expected, offset(),
            stream_.is_decoded() ? " of the unpacked text" : "",
            found >= ' ' && found <= '~' ? fmt::format("'{}'", buffer_[at_]) : fmt::format("byte {:#04x}", found)));
    }

    [[noreturn]] void fail_at(std::string_view what, uint64_t begin) const {
        throw Error(fmt::format("cannot read {}: the {} at byte {} is not valid JSON", path_, what, begin));
    }

    /// Appends the next value to `mended_`.
    void take_value() {
        peek();
        const size_t size = mended_.size();
        Repair repair;
        while ((repair = repair_value(unread(), mended_)).status == Repair::Status::cut_off) {
            mended_.resize(size);
            limits::value_bytes.check(unread().size() + 1);
            if (!read_more()) throw CutOff{offset()};
        }
        if (repair.status == Repair::Status::too_deep) limits::nesting.refuse();
        const uint64_t begin = offset();
        at_ += repair.offset;
        if (repair.status == Repair::Status::whole) return;
        if (buffer_[at_] == '\0' && !skip_spaces()) throw CutOff{begin};
        fail(repair.expected);
    }

    std::string_view close_mended(char closer) {
        mended_ += closer;
        mended_.append(FieldReader::padding, ' ');
        return {mended_.data(), mended_.size() - FieldReader::padding};
    }

    void read_object() {
        take('{');
        while (!take('}')) {
            if (peek() != '"') fail("a key in double quotes");
            mended_ = "{";
            take_value();
            if (!take(':')) fail("':'");
            if (mended_ == "{\"traceEvents\"") {
                read_events();
            } else {
                mended_ += ':';
                const uint64_t begin = offset();
                take_value();
                if (!fields_.read_header(close_mended('}'), result_.header)) fail_at("value", begin);
            }
            if (!take(',') && peek() != '}') fail("',' or '}'");
        }
    }

    void read_events() {
        if (!take('[')) fail("a JSON array of trace events");
        has_events_ = true;
        result_.events_at = offset() - 1;
        while (!take(']')) {
            if (offset() < one_by_one_until_ || !read_run()) read_one_event();
            if (!take(',') && peek() != ']') fail("',' or ']'");
        }
    }

    void read_one_event() {
        const uint64_t begin = offset();
        mended_ = "[";
        take_value();
        if (!fields_.read_events(close_mended(']'))) fail_at("event", begin);
        on_events_(fields_.events());
    }

    /// The index of a comma near the end of the next run that seems to lie between two events, or 0.
    size_t guess_border() {
        const std::string_view text = next_run();
        size_t brace = text.size();
        for (size_t tried = 0; tried < max_borders_tried; ++tried) {
            brace = text.rfind('{', brace - 1);
            if (brace == 0 || brace == std::string_view::npos) break;
            const size_t comma = text.find_last_not_of(" \t\r\n", brace - 1);
            if (text[comma] != ',') continue;
            mended_.clear();
            const bool whole = repair_value(text.substr(brace), mended_).status == Repair::Status::whole;
            if (whole && mended_.find("\"ph\":") != std::string::npos) return at_ + comma;
        }
        return 0;
    }

    bool read_run() {
        if (unread().size() < run_size / 2) read_more();
        one_by_one_until_ = offset() + next_run().size();
        const size_t border = guess_border();
        if (border == 0) return false;
        // The run must be an array: ']' replaces the comma after it, and '[' the character before it, which has been
        // read already.
        buffer_[at_ - 1] = '[';
        buffer_[border] = ']';
        const bool parsed = fields_.read_events({&buffer_[at_ - 1], border - at_ + 2});
        buffer_[border] = ',';
        if (!parsed || fields_.may_be_too_deep()) return false;
        on_events_(fields_.events());
        at_ = border;
        one_by_one_until_ = 0;
        return true;
    }

    std::string path_;
    TextStream stream_;
    const EventHandler& on_events_;
    FieldReader fields_;
    ChromeFile result_;
    bool has_events_ = false;

    std::string buffer_;
    size_t at_ = 0;  ///< the unread part of the buffer
    size_t end_ = 0;
    uint64_t text_read_ = 0;
    uint64_t one_by_one_until_ = 0;  ///< the offset up to which runs have failed
    std::string mended_;
};

}  // namespace

ChromeFile read_chrome_json(InputStream& file, const EventHandler& on_events) { return Reader{file, on_events}.run(); }

}  // namespace ptk::foreign
