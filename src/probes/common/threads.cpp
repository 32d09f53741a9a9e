#include "common/threads.hpp"

#include <pthread.h>

#include "core/base/atomics.hpp"
#include "runtime/probe_api/probe_api.hpp"

namespace ptk::probe {
namespace {

constinit pthread_key_t exit_key{};
constinit bool has_exit_key = false;
constinit bool prepared = false;

}  // namespace

void register_thread() {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
        store_relaxed(prepared, true);
        has_exit_key = pthread_key_create(&exit_key, [](void*) { release_thread(); }) == 0;
        prepare_process();
    });
    if (has_exit_key) pthread_setspecific(exit_key, &exit_key);
    pertoken_private_prepare_thread();
}

bool has_recorded() { return load_relaxed(prepared); }

}  // namespace ptk::probe
