#include "cuda/activity.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/name_table.hpp"
#include "core/base/text.hpp"
#include "core/devices/cuda_names.hpp"
#include "cuda/captures.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::cuda {
namespace {

using Demangler = char*(const char* name, char* out, size_t* size, int* status);
constinit Demangler* demangler = nullptr;

template <class Record>
Record read_as(const abi::Kind* record) {
    Record fields;
    std::memcpy(&fields, record, sizeof fields);
    return fields;
}

pertoken_site site_named(Line line, std::string_view name) {
    const SiteFields site{.line = line, .name = name};
    return pertoken_private_site_register(&site);
}

/// Null, or text for free().
char* demangle(const char* name) {
    int status = 0;
    const bool can = demangler != nullptr && std::string_view{name}.starts_with("_Z");
    return can ? demangler(name, nullptr, nullptr, &status) : nullptr;
}

/// Kernels are cached by the name's text, not by its address, which CUPTI reuses after a module is unloaded.
pertoken_site site_of_kernel(const char* name) {
    static constinit NameTable<pertoken_site, 32768> names;
    const auto make = [name] {
        char* plain = demangle(name);
        const std::string_view shown = plain != nullptr ? plain : name;
        const pertoken_site site = site_named(line_of_kernel(shown), shown);
        std::free(plain);
        return site;
    };
    const auto* known = names.find_or_add(name, 0, make);
    return known != nullptr ? known->value : make();
}

void decode_kernel(const abi::Kernel& kernel, Work& work) {
    work = {.site = site_of_kernel(kernel.name != nullptr ? kernel.name : "(kernel)"),
            .correlation = kernel.correlation,
            .device = kernel.device,
            .context = kernel.context,
            .stream = kernel.stream,
            .kernel_hash = hash_of_kernel(kernel.name),
            .is_kernel = true,
            .run = {kernel.start, kernel.end}};
    for (size_t i = 0; i < 3; ++i) {
        work.shape.extent[i] = std::min<uint64_t>(uint64_t{kernel.grid[i]} * kernel.block[i], UINT32_MAX);
    }
    work.shape.extent[3] = 1;
}

void decode_copy(const abi::Copy& copy, Work& work) {
    struct Meaning {
        pertoken_site site;
        bool blocks_caller;
    };
    static constinit NameTable<Meaning, 2048> meanings;
    const bool fills = copy.kind == abi::Kind::fill;
    const auto make = [&]() -> Meaning {
        if (fills) return {site_named(Line::op, "Memset")};
        Text name;
        add_copy_name(name, copy.direction, copy.source, copy.destination);
        return {site_named(line_of_copy(name.view()), name.view()), copy_blocks_caller(name.view())};
    };
    const uint64_t key = fills ? UINT64_MAX : copy.direction << 16 | copy.source << 8 | copy.destination;
    const auto* known = meanings.find_or_add("", key, make);
    const Meaning meaning = known != nullptr ? known->value : make();
    work = {.site = meaning.site,
            .correlation = copy.correlation,
            .device = copy.device,
            .context = copy.context,
            .stream = copy.stream,
            .blocks_caller = meaning.blocks_caller,
            .run = {copy.start, copy.end},
            .shape = {.bytes = copy.bytes}};
}

}  // namespace

void find_demangler() {
    void* library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    demangler = reinterpret_cast<Demangler*>(dlsym(library != nullptr ? library : RTLD_DEFAULT, "__cxa_demangle"));
    dlerror();
}

bool decode_work(const abi::Kind* record, Work& work) {
    switch (*record) {
        case abi::Kind::concurrent_kernel:
            decode_kernel(read_as<abi::Kernel>(record), work);
            return true;
        case abi::Kind::copy:
        case abi::Kind::fill:
            decode_copy(read_as<abi::Copy>(record), work);
            return true;
        case abi::Kind::peer_copy:
            decode_copy(read_as<abi::Copy>(record), work);
            work.correlation = read_as<abi::PeerCopy>(record).correlation;
            return true;
        default:
            return false;
    }
}

}  // namespace ptk::cuda
