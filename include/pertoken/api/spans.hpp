// Spans: stretches of a thread's time, each on one line of the ledger.
#pragma once

#include <pertoken/abi/spans.h>

#include <pertoken/api/steps.hpp>

namespace pertoken {

/// The ledger line that a span's time goes to: any but `gap`.
enum class Line : uint8_t {
    op = PERTOKEN_LINE_OP,
    comm = PERTOKEN_LINE_COMM,
    read = PERTOKEN_LINE_READ,
    transfer = PERTOKEN_LINE_TRANSFER,
    alloc = PERTOKEN_LINE_ALLOC,
    encode = PERTOKEN_LINE_ENCODE,
    sample = PERTOKEN_LINE_SAMPLE,
    sync = PERTOKEN_LINE_SYNC,
    host = PERTOKEN_LINE_HOST,
};

/// What one run of an op handled. 0 means unknown.
struct OpWork {
    uint64_t bytes = 0;  ///< that it must read and write
    uint64_t flops = 0;  ///< a multiply-add is two
};

inline namespace PERTOKEN_DETAIL_VARIANT {

/// A span's line and name, for names that are known only at run time. Making one takes a lock, so keep it.
class Site {
public:
    /// One that records nothing.
    constexpr Site() noexcept = default;
    constexpr explicit Site(pertoken_site handle) noexcept : handle_(handle) {}
    /// `layer` is the model's layer that it belongs to, or -1. Put no token or request number in `name`.
    Site(Line line, detail::CString name, int32_t layer = -1) noexcept {
        if (PERTOKEN_DETAIL_BUILT) handle_ = pertoken_site_register(static_cast<pertoken_line>(line), name.text, layer);
    }
    pertoken_site handle() const noexcept { return handle_; }

private:
    pertoken_site handle_{};
};

/// Times a scope on one thread. It takes a Site, or PERTOKEN_SITE(line, "name").
class Span {
public:
    template <class AnySite>
    explicit Span(const AnySite& site) noexcept {
        if (PERTOKEN_ON()) open_ = pertoken_span_begin(site.handle());
    }
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() { end(); }

    /// Ends this span and goes on as the next, on one clock read.
    template <class AnySite>
    void lap(const AnySite& next) noexcept {
        if (PERTOKEN_DETAIL_BUILT && (open_.id != 0 || PERTOKEN_ON())) open_ = pertoken_span_lap(open_, next.handle());
    }
    /// Ends the span before its scope does.
    void end() noexcept {
        if (PERTOKEN_DETAIL_BUILT && open_.id != 0) pertoken_span_end(open_);
        open_ = {};
    }

private:
    pertoken_span open_{};
};

/// Records a span after the fact, from `start` until now, for `step` or else the calling thread's.
template <class AnySite>
void span_since(const AnySite& site, Ticks start, StepId step = {}) noexcept {
    if (PERTOKEN_ON()) pertoken_span_since(site.handle(), start, step);
}

/// Likewise for an op whose work is known, which gives it GB/s and GFLOP/s: op_since(site, start, {.bytes = n}).
template <class AnySite>
void op_since(const AnySite& site, Ticks start, OpWork work, StepId step = {}) noexcept {
    const pertoken_op_work sized{sizeof sized, work.bytes, work.flops};
    if (PERTOKEN_ON()) pertoken_op_since(site.handle(), start, &sized, step);
}

}  // namespace PERTOKEN_DETAIL_VARIANT

namespace detail {

/// Registers on first use. Each use of PERTOKEN_SITE has a Tag of its own, and so its own cache.
template <class Tag>
struct LiteralSite {
    Line line;
    const char* name;
    Tag tag;

    pertoken_site handle() const noexcept {
        static uint32_t cached = 0;
        uint32_t id = __atomic_load_n(&cached, __ATOMIC_ACQUIRE);
        if (__builtin_expect(id == 0, 0)) {
            id = pertoken_site_register(static_cast<pertoken_line>(line), name, -1).id;
            __atomic_store_n(&cached, id, __ATOMIC_RELEASE);
        }
        return {id};
    }
};

template <class Tag>
constexpr LiteralSite<Tag> literal_site(Line line, const char* name, Tag tag) noexcept {
    return {line, name, tag};
}

}  // namespace detail
}  // namespace pertoken

#define PERTOKEN_DETAIL_PASTE(a, b) a##b
#define PERTOKEN_DETAIL_NAME(a, b) PERTOKEN_DETAIL_PASTE(a, b)

/// A site whose name is a string literal. It is registered when it first records.
#define PERTOKEN_SITE(line, name) ::pertoken::detail::literal_site(::pertoken::Line::line, "" name, [] {})

/// Times the rest of the scope: PERTOKEN_SPAN(encode, "build graph").
#ifdef PERTOKEN_DISABLE
#define PERTOKEN_SPAN(line, name) static_assert(sizeof(::pertoken::Line::line) + sizeof("" name) != 0)
#else
#define PERTOKEN_SPAN(line, name) \
    const ::pertoken::Span PERTOKEN_DETAIL_NAME(pertoken_span_, __COUNTER__) { PERTOKEN_SITE(line, name) }
#endif
