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
    throw nb::python_error{};
}

nb::object owned(PyObject* object) {
    if (object == nullptr) throw nb::python_error{};
    return nb::steal(object);
}

}  // namespace

uint64_t whole_up_to(nb::handle value, const char* what, uint64_t most) {
    if (!PyIndex_Check(value.ptr())) refuse(PyExc_TypeError, "%s must be an integer, not %.80R", what, value.ptr());
    const uint64_t number = PyLong_AsUnsignedLongLong(owned(PyNumber_Index(value.ptr())).ptr());
    if (number > most || (number == UINT64_MAX && PyErr_Occurred() != nullptr)) {
        refuse(PyExc_ValueError, "%s must be from 0 to %llu, not %.80R", what, static_cast<unsigned long long>(most),
               value.ptr());
    }
    return number;
}

std::vector<uint64_t> wholes(nb::handle values, const char* what) {
    std::vector<uint64_t> numbers;
    for (const nb::handle value : values) numbers.push_back(whole(value, what));
    return numbers;
}

double real(nb::handle value, const char* what) {
    const double number = PyFloat_AsDouble(value.ptr());
    if (number == -1 && PyErr_Occurred() != nullptr) {
        if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw nb::python_error{};
        refuse(PyExc_TypeError, "%s must be a number, not %.80R", what, value.ptr());
    }
    return number;
}

std::string text(nb::handle value, const char* what) {
    if (!PyUnicode_Check(value.ptr())) refuse(PyExc_TypeError, "%s must be a str, not %.80R", what, value.ptr());
    const nb::bytes bytes{owned(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "backslashreplace"))};
    std::string result{bytes.c_str(), bytes.size()};
    for (size_t at = 0; (at = result.find('\0', at)) != std::string::npos;) result.replace(at, 1, "\uFFFD");
    return result;
}

int choice(nb::handle value, const char* what, const char* words) {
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
    refuse(PyExc_ValueError, "%s must be one of %s, not %.80R", what, listed.c_str(), value.ptr());
}

Texts::Texts(nb::handle values, const char* what) {
    if (PyUnicode_Check(values.ptr())) refuse(PyExc_TypeError, "expected several names, not %.80R", values.ptr());
    for (const nb::handle value : values) pointers_.push_back(kept_.emplace_back(text(value, what)).c_str());
}

Labels::Labels(const nb::dict& labels)
    : names_(labels.keys(), "a label's name"), values_(labels.values(), "a label's value") {
    for (size_t i = 0; i < names_.size(); ++i) labels_.push_back({names_.data()[i], values_.data()[i]});
}

void check(pertoken_status status, nb::handle name) {
    if (status != PERTOKEN_OK) refuse(PyExc_ValueError, "%.80R: %s", name.ptr(), pertoken_status_text(status));
}

nb::str adopt(char* text) {
    const std::unique_ptr<char, void (*)(char*)> kept{text, pertoken_text_free};
    if (text == nullptr) throw std::bad_alloc{};
    return nb::str{text};
}

}  // namespace ptk::python
