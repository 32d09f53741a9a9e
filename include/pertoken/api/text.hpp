// Text that goes into the library and comes out of it, without the cost of including <string>.
#pragma once

#include <pertoken/abi/base.h>

namespace pertoken {

namespace detail {

/// An argument that is a C string, or anything with c_str().
struct CString {
    constexpr CString() noexcept = default;
    constexpr CString(const char* characters) noexcept : text(characters) {}
    template <class String>
    requires requires(const String& string) { static_cast<const char*>(string.c_str()); }
    CString(const String& string) noexcept : text(string.c_str()) {}

    const char* text = nullptr;
};

/// Holds one reference to an object of the C ABI, or null.
template <class Object, void (*retain)(Object*), void (*release)(Object*)>
class Reference {
public:
    constexpr Reference() noexcept = default;
    constexpr explicit Reference(Object* owned) noexcept : object_(owned) {}
    Reference(const Reference& other) noexcept : object_(other.object_) { retain(object_); }
    Reference(Reference&& other) noexcept : object_(other.object_) { other.object_ = nullptr; }
    Reference& operator=(Reference other) noexcept {
        Object* const old = object_;
        object_ = other.object_;
        other.object_ = old;
        return *this;
    }
    ~Reference() {
        if (object_ != nullptr) release(object_);
    }
    Object* get() const noexcept { return object_; }

private:
    Object* object_ = nullptr;
};

}  // namespace detail

/// Text that the library made. It converts to std::string, and goes to a stream with <<. It is empty if memory ran out.
class Text {
public:
    explicit Text(char* owned) noexcept : text_(owned) {}
    Text(Text&& other) noexcept : text_(other.text_) { other.text_ = nullptr; }
    Text& operator=(Text&& other) noexcept {
        char* const old = text_;
        text_ = other.text_;
        other.text_ = old;
        return *this;
    }
    ~Text() { pertoken_text_free(text_); }

    const char* c_str() const noexcept { return text_ != nullptr ? text_ : ""; }
    size_t size() const noexcept { return __builtin_strlen(c_str()); }

    template <class String>
    requires requires(String string) { string.append("", size_t{}).c_str(); }
    operator String() const { return String(c_str(), size()); }
    template <class Stream>
    friend Stream& operator<<(Stream& out, const Text& text) {
        out << text.c_str();
        return out;
    }

private:
    char* text_;
};

}  // namespace pertoken
