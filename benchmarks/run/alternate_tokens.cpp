// Preloaded ahead of the ggml probe: switches all of pertoken on and off from token to token, and times each token on
// the system's clock. So the pairs take in everything but the idle hooks' jumps, and owe nothing to pertoken's timing.
#include <dlfcn.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <pertoken/pertoken.hpp>
#include <vector>

namespace {

struct Batch {
    std::array<uint64_t, 7> words;
};

struct Log {
    std::vector<int64_t> entries_ns;

    // On, off, off, on: neither arm is always the first of its pair.
    static bool is_on(size_t token) { return token % 4 == 0 || token % 4 == 3; }

    ~Log() {
        for (size_t i = 0; i + 1 < entries_ns.size(); ++i) {
            std::printf("token %d %lld\n", int{is_on(i)}, static_cast<long long>(entries_ns[i + 1] - entries_ns[i]));
        }
    }
} tokens;

}  // namespace

template <class... Arguments>
int switch_and_call(void* next, Arguments... arguments) {
    pertoken::set_enabled(Log::is_on(tokens.entries_ns.size()));
    tokens.entries_ns.push_back(std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count());
    return reinterpret_cast<int (*)(Arguments...)>(next)(arguments...);
}

extern "C" __attribute__((visibility("default"))) int llama_decode(void* context, Batch batch) {
    static void* const next = dlsym(RTLD_NEXT, "llama_decode");
    return switch_and_call(next, context, batch);
}

extern "C" __attribute__((visibility("default"))) int llama_process(void* context, int type, void* batch) {
    static void* const next = dlsym(RTLD_NEXT, "llama_process");
    return switch_and_call(next, context, type, batch);
}
