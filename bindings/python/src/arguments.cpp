#include "arguments.hpp"

#include <algorithm>
#include <memory>
#include <new>
#include <string_view>

namespace ptk::python {
namespace {

template <class... Arguments>
[[noreturn]] void refuse(PyObject* kind, const char* format, Arguments... arguments) {
    PyErr_Clear();
    PyErr_Format(kind, format, arguments...);
    throw Raised{};
}

}  // namespace

uint64_t whole_up_to(Handle value, const char* what, uint64_t most) {
    if (!PyIndex_Check(value)) refuse(PyExc_TypeError, "%s must be an integer, not %.80R", what, value);
    const uint64_t number = PyLong_AsUnsignedLongLong(Object{PyNumber_Index(value)}.get());
    if (number > most || (number == UINT64_MAX && PyErr_Occurred() != nullptr)) {
        refuse(PyExc_ValueError, "%s must be from 0 to %llu, not %.80R", what, static_cast<unsigned long long>(most),
               value);
    }
    return number;
}

std::vector<uint64_t> wholes(Handle values, const char* what) {
    std::vector<uint64_t> numbers;
    for_each_item(values, [&](Handle value) { numbers.push_back(whole(value, what)); });
    return numbers;
}

double real(Handle value, const char* what) {
    const double number = PyFloat_AsDouble(value);
    if (number == -1 && PyErr_Occurred() != nullptr) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw Raised{};
        refuse(PyExc_TypeError, "%s must be a number, not %.80R", what, value);
    }
    return number;
}

std::string text(Handle value, const char* what) {
    if (!PyUnicode_Check(value)) refuse(PyExc_TypeError, "%s must be a str, not %.80R", what, value);
    const Object bytes{PyUnicode_AsEncodedString(value, "utf-8", "backslashreplace")};
    std::string result{PyBytes_AsString(bytes.get()), static_cast<size_t>(PyBytes_Size(bytes.get()))};
    for (size_t at = 0; (at = result.find('\0', at)) != std::string::npos;) result.replace(at, 1, "\uFFFD");
    return result;
}

int choice(Handle value, const char* what, const char* words) {
    const std::string wanted = text(value, what);
    std::string listed;
    int index = 0;
    for (std::string_view rest = words; !rest.empty(); ++index) {
        const std::string_view word = rest.substr(0, rest.find(' '));
        rest.remove_prefix(std::min(rest.size(), word.size() + 1));
        if (word == "-") continue;
        if (word == wanted) return index;
        listed.append(listed.empty() ? "" : ", ").append(word);
    }
    refuse(PyExc_ValueError, "%s must be one of %s, not %.80R", what, listed.c_str(), value);
}

Texts::Texts(Handle values, const char* what) {
    if (PyUnicode_Check(values)) refuse(PyExc_TypeError, "expected several names, not %.80R", values);
    for_each_item(values, [&](Handle value) { pointers_.push_back(kept_.emplace_back(text(value, what)).c_str()); });
}

Labels::Labels(Handle labels)
    : names_(Object{PyMapping_Keys(labels)}.get(), "a label's name"),
      values_(Object{PyMapping_Values(labels)}.get(), "a label's value") {
    for (size_t i = 0; i < names_.size(); ++i) labels_.push_back({names_.data()[i], values_.data()[i]});
}

void check(pertoken_status status, Handle name) {
    if (status != PERTOKEN_OK) refuse(PyExc_ValueError, "%.80R: %s", name, pertoken_status_text(status));
}

Object adopt(char* text) {
    const std::unique_ptr<char, void (*)(char*)> kept{text, pertoken_text_free};
    if (text == nullptr) throw std::bad_alloc{};
    return Object{PyUnicode_FromString(text)};
}

}  // namespace ptk::python
