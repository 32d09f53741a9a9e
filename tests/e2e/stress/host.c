#include "host.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine.h"

enum { DESCRIPTORS = 256, EXIT_STATUS = 42 };

static struct {
    const char* name;
    void (*run)(const char*);
} scenes[64];
static int scene_count;
static uint64_t* tallies;
static uint64_t own_steps;

void (*before_fork)(void);
void (*after_fork)(void);
void (*on_allocation)(void);

void add_scene(const char* name, void (*scene)(const char*)) {
    scenes[scene_count].name = name;
    scenes[scene_count++].run = scene;
}

void check(bool holds, const char* condition, const char* file, int line) {
    if (holds) return;
    dprintf(STDERR_FILENO, "%s:%d: not true: %s (errno %d)\n", file, line, condition, errno);
    _exit(1);
}

void keeping_errno(void (*call)(void)) {
    const int before = errno;
    errno = EDOM;
    call();
    CHECK(errno == EDOM);
    errno = before;
}

void tally(void (*step)(void)) {
    __atomic_add_fetch(&tallies[0], 1, __ATOMIC_SEQ_CST);
    keeping_errno(step);
    __atomic_add_fetch(&tallies[1], 1, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&own_steps, 1, __ATOMIC_SEQ_CST);
}

static void start_engine(void) { keeping_errno(engine_start); }

void work(int steps) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_engine);
    for (int i = 0; i < steps; ++i) tally(engine_step);
}

static void* work_and_end(void* steps) {
    work(*(int*)steps);
    return NULL;
}

void work_on_a_new_thread(int steps) { pthread_join(start_thread(work_and_end, &steps), NULL); }

void check_total(void) { CHECK(engine_steps(own_steps) == own_steps); }

pthread_t start_thread(void* (*run)(void*), void* argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, run, argument) == 0);
    return thread;
}

int wait_for(pid_t child) {
    int status = -1;
    while (waitpid(child, &status, 0) < 0) CHECK(errno == EINTR);
    return status;
}

void close_from(int first_descriptor) {
    for (int fd = first_descriptor; fd < DESCRIPTORS; ++fd) close(fd);
}

void print_state(void) {
    printf("descriptors:");
    for (int fd = 0; fd < DESCRIPTORS; ++fd) {
        if (fcntl(fd, F_GETFD) >= 0) printf(" %d/%d/%o", fd, fcntl(fd, F_GETFD), fcntl(fd, F_GETFL));
    }
    printf("\nsignals:");
    sigset_t blocked;
    sigset_t pending;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number < NSIG; ++number) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        const char* kind = action.sa_handler == SIG_DFL ? "-" : action.sa_handler == SIG_IGN ? "ignored" : "handled";
        printf(" %s%s%s%s", kind, (action.sa_flags & SA_RESTART) != 0 ? ",restarts" : "",
               sigismember(&blocked, number) == 1 ? ",blocked" : "",
               sigismember(&pending, number) == 1 ? ",pending" : "");
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancel_state);
    const mode_t mask = umask(0);
    umask(mask);
    char folder[4096];
    printf("\nsignal stack %zu, cancel state %d, umask %o, in %s, dlerror %d\n", stack.ss_size, cancel_state, mask,
           getcwd(folder, sizeof folder), dlerror() != NULL);
    printf("locale %s: %'.2f\n", setlocale(LC_ALL, NULL), 1234567.5);
    fflush(stdout);
}

void* __libc_realloc(void* memory, size_t bytes);

void* realloc(void* memory, size_t bytes) {
    void (*const hook)(void) = __atomic_exchange_n(&on_allocation, NULL, __ATOMIC_RELAXED);
    if (hook != NULL) hook();
    return __libc_realloc(memory, bytes);
}

static void call_before_fork(void) {
    if (before_fork != NULL) before_fork();
}

static void call_after_fork(void) {
    if (after_fork != NULL) after_fork();
}

static void start_child(void) {
    own_steps = 0;
    call_after_fork();
}

static void before_any_library(void) { pthread_atfork(call_before_fork, call_after_fork, start_child); }
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = before_any_library;

SCENE(plain) {
    work(10);
    work_on_a_new_thread(10);
    check_total();
}

int main(int argc, char** argv) {
    const int fd = open("tally", O_RDWR | O_CREAT, 0666);
    CHECK(argc > 1 && ftruncate(fd, 2 * sizeof *tallies) == 0);
    tallies = mmap(NULL, 2 * sizeof *tallies, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    int index = 0;
    while (strcmp(scenes[index].name, argv[1]) != 0) CHECK(++index < scene_count);
    scenes[index].run(argc > 2 ? argv[2] : "");
    print_state();
    return EXIT_STATUS;
}
