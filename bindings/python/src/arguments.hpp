// Python values as the C ABI takes them. What does not fit raises an error that names the argument.
#pragma once

#include <pertoken/pertoken.h>

#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "objects.hpp"

namespace ptk::python {

uint64_t whole_up_to(Handle value, const char* what, uint64_t most);

/// Takes anything with __index__, such as numpy's integers.
template <class Integer = uint64_t>
Integer whole(Handle value, const char* what) {
    return static_cast<Integer>(whole_up_to(value, what, std::numeric_limits<Integer>::max()));
}

/// -1 for None.
template <class Integer>
Integer whole_or_none(Handle value, const char* what) {
    return value == Py_None ? -1 : whole<Integer>(value, what);
}

std::vector<uint64_t> wholes(Handle values, const char* what);

double real(Handle value, const char* what);

/// UTF-8, in which a NUL becomes U+FFFD and a lone surrogate its escape.
std::string text(Handle value, const char* what);

/// The position of `value` among the space-separated `words`, of which "-" only fills a position and is never matched.
int choice(Handle value, const char* what, const char* words);

/// An array of C strings.
class Texts {
public:
    Texts(Handle values, const char* what);
    Texts(const Texts&) = delete;

    const char* const* data() const { return pointers_.data(); }
    size_t size() const { return pointers_.size(); }

private:
    std::deque<std::string> kept_;
    std::vector<const char*> pointers_;
};

/// The labels in a dict.
class Labels {
public:
    explicit Labels(Handle labels);

    const pertoken_label* data() const { return labels_.data(); }
    size_t size() const { return labels_.size(); }

private:
    Texts names_;
    Texts values_;
    std::vector<pertoken_label> labels_;
};

/// Raises ValueError unless `status` is PERTOKEN_OK. `name` names the thing that was being registered.
void check(pertoken_status status, Handle name);

/// Takes over text that the library returned.
Object adopt(char* text);

}  // namespace ptk::python
