/* Scenes of a host with signal handlers, a locale and an allocator of its own. */
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "engine.h"
#include "host.h"

static volatile sig_atomic_t arrivals[NSIG];
static volatile sig_atomic_t is_child;

static void note(int number) { ++arrivals[number]; }

/* With no SA_RESTART, so that system calls are interrupted. */
static void handle(int number, void (*handler)(int)) {
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    sigaction(number, &action, NULL);
}

static void ring_every(long microseconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void ring_once_in(long microseconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, microseconds}}, NULL);
}

static void chatter(void) { engine_chatter(0); }

SCENE(own_handlers_and_locale) {
    CHECK(setlocale(LC_ALL, "") != NULL);
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (int number = 1; number < NSIG; ++number) handle(number, note);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    raise(SIGUSR2);
    ring_every(200);
    for (int round = 0; round < 50; ++round) {
        work(10);
        work_on_a_new_thread(10);
        keeping_errno(chatter);
    }
    ring_every(0);
    raise(SIGBUS);
    raise(SIGSEGV);
    check_total();
    for (int number = 1; number < NSIG; ++number) {
        if (number != SIGALRM && arrivals[number] != 0) printf("signal %d came %d times\n", number, arrivals[number]);
    }
}

static void step_in_handler(int number) {
    note(number);
    work(1);
}

static void fork_in_handler(int number) {
    note(number);
    const pid_t child = fork();
    is_child = child == 0;
    CHECK(child == 0 || wait_for(child) == 0);
}

/* Has `handler` interrupt the engine `times` times, at ever different points. A child goes on for a while. */
static void interrupt_steps(void (*handler)(int), int times) {
    work(1);
    handle(SIGALRM, handler);
    for (int time = 0; time < times; ++time) {
        ring_once_in(30 + (time + getpid()) % 41);
        while (arrivals[SIGALRM] == time) engine_step();
        if (!is_child) continue;
        engine_step();
        engine_chatter(0);
        _exit(0);
    }
}

SCENE(handler_that_records) { interrupt_steps(step_in_handler, 500); }
SCENE(handler_that_forks) { interrupt_steps(fork_in_handler, 60); }

static void step_once(void) { work(1); }
static void exit_in_handler(int number) { exit(number); }  // NOLINT(bugprone-signal-handler): as many programs do

SCENE(handler_that_exits) {
    for (int time = 0; time < 30; ++time) {
        const pid_t child = fork();
        if (child == 0) {
            atexit(step_once);
            interrupt_steps(exit_in_handler, 1);
        }
        CHECK(wait_for(child) == SIGALRM << 8);
    }
}

static void fork_now(void) { fork_in_handler(SIGALRM); }

/* The argument is what the allocator does, in the middle of a first use: "record" or "fork". */
SCENE(allocator_that_interferes) {
    work(0);
    on_allocation = *argument == 'r' ? chatter : fork_now;
    engine_step();
    on_allocation = NULL;
    if (is_child) {
        engine_step();
        chatter();
        _exit(0);
    }
    work(9);
}
