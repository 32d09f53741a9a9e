#include "nvtx/names.hpp"

#include <bit>
#include <string_view>

#include "core/base/name_table.hpp"
#include "core/base/text.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::nvtx {
namespace {

/// Programs put step and sequence numbers in their ranges' names, which must not crowd out the names of kernels.
constexpr size_t max_names = 4096;

using Strings = NameTable<bool, size_t{1} << 16>;
constinit Strings strings;
constinit NameTable<pertoken_site, max_names> exact_names;
constinit NameTable<pertoken_site, max_names> numberless_names;

std::string_view text_of(const char* text) { return text != nullptr ? text : ""; }
std::string_view text_of(Handle handle) {
    return handle != nullptr ? static_cast<const Strings::Entry*>(handle)->text() : "";
}

std::string_view as_utf8(const wchar_t* text, Text& out) {
    for (; text != nullptr && *text != 0; ++text) out.code_point(std::bit_cast<uint32_t>(*text));
    return out.view();
}

std::string_view without_numbers(std::string_view name, Text& out) {
    bool in_number = false;
    for (const char c : name) {
        const bool is_digit = c >= '0' && c <= '9';
        if (!is_digit || !in_number) out.add(is_digit ? '#' : c);
        in_number = is_digit;
    }
    return out.view();
}

pertoken_site register_site(Handle domain, std::string_view name) {
    Text full;
    if (domain != nullptr) full.add(text_of(domain)).add(':');
    const SiteFields site{.line = Line::host, .name = full.add(name.empty() ? "(unnamed range)" : name).view()};
    return pertoken_private_site_register(&site);
}

pertoken_site site_named(Handle domain, std::string_view name) {
    const auto number = reinterpret_cast<uintptr_t>(domain);
    if (const auto* known = exact_names.find_or_add(name, number, [&] { return register_site(domain, name); })) {
        return known->value;
    }
    Text text;
    const std::string_view pattern = without_numbers(name, text);
    const auto* known = numberless_names.find_or_add(pattern, number, [&] {
        pertoken_detail_note("The program's NVTX ranges have over 4096 names. In the later ones, numbers became #.");
        return register_site(domain, pattern);
    });
    if (known != nullptr) return known->value;
    pertoken_private_lose(Loss::table_full, 1);
    return register_site(nullptr, "(other NVTX ranges)");
}

Handle handle_named(std::string_view text) {
    const Handle handle = strings.find_or_add(text, 0, [] { return true; });
    if (handle == nullptr) pertoken_private_lose(Loss::table_full, 1);
    return handle;
}

}  // namespace

Handle handle_of(const char* text) { return handle_named(text_of(text)); }

Handle handle_of(const wchar_t* text) {
    Text utf8;
    return handle_named(as_utf8(text, utf8));
}

pertoken_site site_of(Handle domain, const char* name) { return site_named(domain, text_of(name)); }

pertoken_site site_of(Handle domain, const wchar_t* name) {
    Text utf8;
    return site_named(domain, as_utf8(name, utf8));
}

pertoken_site site_of(Handle domain, const Attributes* attributes) {
    if (attributes == nullptr || attributes->size < sizeof(Attributes)) return site_named(domain, "");
    switch (attributes->message_type) {
        case MessageType::ascii:
            return site_of(domain, static_cast<const char*>(attributes->message));
        case MessageType::unicode:
            return site_of(domain, static_cast<const wchar_t*>(attributes->message));
        case MessageType::registered:
            return site_named(domain, text_of(attributes->message));
    }
    return site_named(domain, "");
}

}  // namespace ptk::nvtx
