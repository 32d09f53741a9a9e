/* Scenes of many threads, cancelled threads and small stacks, and of an engine whose reader is stopped. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "engine.h"
#include "host.h"

static void* step_once(void* unused) {
    work(1);
    return unused;
}

SCENE(short_lived_threads) {
    for (int round = 0; round < 2500; ++round) {
        pthread_t threads[4];
        for (int i = 0; i < 4; ++i) threads[i] = start_thread(step_once, NULL);
        for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
    }
    check_total();
}

static pthread_key_t key;

static void step_in_every_round(void* round) {
    work(1);
    pthread_setspecific(key, round);
}

static void* step_while_ending(void* unused) {
    pthread_setspecific(key, &key);
    return unused;
}

/* More threads than can record at once, each of which still records after the C library's last round of destructors
 * has passed the engine's. */
SCENE(threads_that_record_to_the_last) {
    work(1);
    pthread_key_create(&key, step_in_every_round);
    for (int i = 0; i < 2100; ++i) pthread_join(start_thread(step_while_ending, NULL), NULL);
    check_total();
}

static void* work_while_cancelled(void* reached) {
    pthread_cancel(pthread_self());
    work(3);
    engine_chatter(0);
    engine_print();
    *(bool*)reached = true;
    pthread_testcancel();
    return NULL;
}

SCENE(cancel_a_thread) {
    bool reached = false;
    void* result = NULL;
    pthread_join(start_thread(work_while_cancelled, &reached), &result);
    CHECK(reached && result == PTHREAD_CANCELED);
    work(3);
    check_total();
}

static void work_three(void) { work(3); }

/* The process's first use, on a coroutine. */
SCENE(small_stack) {
    const size_t guard = 1 << 16;
    const size_t size = 8 << 10;
    char* memory = mmap(NULL, 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + guard, guard, PROT_READ | PROT_WRITE) == 0);
    static ucontext_t back;
    static ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory + guard, .ss_size = size};
    coroutine.uc_link = &back;
    makecontext(&coroutine, work_three, 0);
    swapcontext(&back, &coroutine);
    check_total();
}

/* For each line of its input, runs that many steps at up to 1,000 a second, and answers. */
SCENE(work_on_demand) {
    /* How often a step records its use of the CPU depends on timing, and this scene's records are to be counted. */
    refuse_system_call("getrusage", EPERM);
    for (char line[32]; fgets(line, sizeof line, stdin) != NULL;) {
        for (long left = strtol(line, NULL, 10); left > 0; left -= 50) {
            work(left < 50 ? (int)left : 50);
            usleep(50000);
        }
        check_total();
        printf("worked %s", line);
        fflush(stdout);
    }
}
