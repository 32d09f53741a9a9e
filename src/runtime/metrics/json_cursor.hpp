// Just enough of a JSON parser to read back what the library wrote, after any tool has reformatted it.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/text.hpp"

namespace ptk::runtime {

/// Each call consumes one value, and returns false if the text is not that.
class JsonCursor {
public:
    explicit JsonCursor(const char* text) : at_(text) {}

    /// `member(key)` consumes each value.
    template <class Member>
    bool object(Member member) {
        Text key;
        return list('{', '}', [&] { return string(key) && eat(':') && member(key.view()); });
    }
    template <class Element>
    bool array(Element element) {
        return list('[', ']', element);
    }
    /// Replaces what `out` holds.
    bool string(Text& out);
    bool integer(uint64_t& out);
    bool skip(int depth = 0);
    bool at_end() { return peek() == '\0'; }

private:
    template <class Item>
    bool list(char open, char close, Item item) {
        if (!eat(open)) return false;
        if (eat(close)) return true;
        do {
            if (!item()) return false;
        } while (eat(','));
        return eat(close);
    }
    char peek();
    bool eat(char character);
    bool code_unit(uint32_t& out);
    bool escape(Text& out);

    const char* at_;
};

}  // namespace ptk::runtime
