// The entry point that NVTX calls in the library named by NVTX_INJECTION64_PATH.
#include <span>

#include "nvtx/names.hpp"
#include "nvtx/nvtx_abi.hpp"
#include "nvtx/ranges.hpp"

namespace ptk::nvtx {
namespace {

template <class Name>
int push_in(Handle domain, const Name* name) {
    return push(domain, site_of(domain, name));
}

template <class Name>
uint64_t start_in(Handle domain, const Name* name) {
    return start(site_of(domain, name));
}

template <class Name>
int push_in_default(const Name* name) {
    return push_in(nullptr, name);
}

template <class Name>
uint64_t start_in_default(const Name* name) {
    return start_in(nullptr, name);
}

template <class Character>
Handle create_domain(const Character* name) {
    return handle_of(name);
}

template <class Character>
Handle register_string(Handle, const Character* text) {
    return handle_of(text);
}

/// One module's function pointers. NVTX turns those that are left alone into calls that do nothing.
class Table {
public:
    Table(const Callbacks& callbacks, Module module) {
        Function** table = nullptr;
        unsigned size = 0;
        if (callbacks.function_table(module, &table, &size) != 0 && table != nullptr) slots_ = {table, size};
    }

    template <class Call, class Hook>
    void set(Call call, Hook* hook) const {
        const auto at = static_cast<size_t>(call);
        if (at < slots_.size() && slots_[at] != nullptr) *slots_[at] = reinterpret_cast<Function>(hook);
    }

private:
    std::span<Function*> slots_;
};

void fill_tables(const Callbacks& callbacks) {
    const Table core{callbacks, Module::core};
    core.set(CoreCall::range_start_ex, start_in_default<Attributes>);
    core.set(CoreCall::range_start_a, start_in_default<char>);
    core.set(CoreCall::range_start_w, start_in_default<wchar_t>);
    core.set(CoreCall::range_end, end);
    core.set(CoreCall::range_push_ex, push_in_default<Attributes>);
    core.set(CoreCall::range_push_a, push_in_default<char>);
    core.set(CoreCall::range_push_w, push_in_default<wchar_t>);
    core.set(
        CoreCall::range_pop, +[] { return pop(nullptr); });

    const Table domains{callbacks, Module::domains};
    domains.set(DomainCall::range_start_ex, start_in<Attributes>);
    domains.set(
        DomainCall::range_end, +[](Handle, uint64_t id) { end(id); });
    domains.set(DomainCall::range_push_ex, push_in<Attributes>);
    domains.set(DomainCall::range_pop, pop);
    domains.set(DomainCall::register_string_a, register_string<char>);
    domains.set(DomainCall::register_string_w, register_string<wchar_t>);
    domains.set(DomainCall::create_a, create_domain<char>);
    domains.set(DomainCall::create_w, create_domain<wchar_t>);
}

}  // namespace
}  // namespace ptk::nvtx

/// Every executable and shared library that uses NVTX has tables of its own, and calls this once for them.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(ptk::nvtx::GetExportTable get_table) {
    using namespace ptk::nvtx;
    const auto* callbacks = static_cast<const Callbacks*>(get_table(callbacks_table));
    if (callbacks == nullptr || callbacks->size < sizeof(Callbacks)) return 0;
    fill_tables(*callbacks);
    return 1;
}
