// Scenes that record while the process or a thread ends.
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "host.h"

namespace {

bool armed = false;
std::atomic<int> turns;

void work_in(const char* place) {
    if (!armed) return;
    work(1);
    work_on_a_new_thread(1);
    check_total();
    std::printf("worked in %s\n", place);
}

struct Worker {
    const char* place;
    ~Worker() { work_in(place); }
};

const Worker global{"a static destructor"};

__attribute__((destructor(101))) void last() {
    // By now ggml has destroyed its own static objects.
    if (std::getenv("GGML_LIBRARY") == nullptr) work_in("the last destructor");
}

void* work_until_the_end(void* /*unused*/) {
    for (;; ++turns, usleep(20)) work(1);
}

}  // namespace

/// With "first", nothing has been recorded before the process begins to exit.
SCENE(record_during_exit) {
    armed = true;
    thread_local const Worker local{"a thread-local destructor"};
    std::atexit([] { work_in("an exit handler"); });
    if (*argument == '\0') work(1);
}

SCENE(exit_among_threads) {
    work(1);
    for (int i = 0; i < 3; ++i) start_thread(work_until_the_end, nullptr);
    while (turns < 200) usleep(100);
}
