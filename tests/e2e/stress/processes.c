/* Scenes that fork, exec, daemonise, close descriptors and unload libraries. */
#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine.h"
#include "host.h"

static void fork_a_worker(void) {
    const pid_t child = fork();
    if (child == 0) {
        check_total();
        work(5);
        check_total();
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
}

static bool stop;
static sem_t turns;

/* Each turn is bounded, so that no ring can overrun however the threads are scheduled. */
static void* keep_busy(void* kind) {
    for (unsigned turn = 0; sem_wait(&turns) == 0 && !__atomic_load_n(&stop, __ATOMIC_RELAXED); ++turn) {
        if (*(char*)kind == 's') work(20);
        if (*(char*)kind == 't') work_on_a_new_thread(1);
        if (*(char*)kind == 'c') engine_chatter(turn);
    }
    return NULL;
}

SCENE(fork_among_threads) {
    work(1);
    sem_init(&turns, 0, 0);
    const pthread_t threads[] = {start_thread(keep_busy, "steps"), start_thread(keep_busy, "threads"),
                                 start_thread(keep_busy, "chatter")};
    for (int round = 0; round < 30; ++round) {
        for (int i = 0; i < 6; ++i) sem_post(&turns);
        usleep(round * 5);
        fork_a_worker();
        pid_t child = 0;
        CHECK(round % 10 != 0 || posix_spawnp(&child, "true", NULL, NULL, (char*[]){"true", NULL}, environ) == 0);
        CHECK(child == 0 || wait_for(child) == 0);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    for (int i = 0; i < 3; ++i) sem_post(&turns);
    for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
    check_total();
}

SCENE(many_workers) {
    work(1);
    for (int i = 0; i < 40; ++i) fork_a_worker();
}

static pthread_mutex_t host_mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t forking;

static void take_host_mutex(void) {
    sem_post(&forking);
    pthread_mutex_lock(&host_mutex);
}

static void give_host_mutex(void) { pthread_mutex_unlock(&host_mutex); }

static void* step_while_a_fork_waits(void* unused) {
    work(0);
    pthread_mutex_lock(&host_mutex);
    sem_post(&turns);
    sem_wait(&forking);
    work(1);
    engine_chatter(0);
    give_host_mutex();
    return unused;
}

static void let_the_fork_happen(void) {
    give_host_mutex();
    sem_wait(&forking);
}

static void* register_across_a_fork(void* unused) {
    work(0);
    pthread_mutex_lock(&host_mutex);
    sem_post(&turns);
    sem_wait(&forking);
    on_allocation = let_the_fork_happen;
    work(1);
    if (__atomic_exchange_n(&on_allocation, NULL, __ATOMIC_RELAXED) != NULL) give_host_mutex();
    return unused;
}

/* The fork waits for a lock of the host's, whose holder calls the engine. With an argument, that call is still under
 * way when the fork happens. */
SCENE(fork_behind_a_lock) {
    sem_init(&turns, 0, 0);
    sem_init(&forking, 0, 0);
    before_fork = take_host_mutex;
    after_fork = give_host_mutex;
    const pthread_t thread = start_thread(*argument == '\0' ? step_while_a_fork_waits : register_across_a_fork, NULL);
    sem_wait(&turns);
    const pid_t child = fork();
    if (child == 0) {
        work(5);
        engine_chatter(0);
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
    sem_post(&forking);
    pthread_join(thread, NULL);
    check_total();
}

static void wait_for_the_allocator(void) {
    sem_post(&turns);
    sem_wait(&forking);
    pthread_mutex_lock(&host_mutex);
    give_host_mutex();
}

static void* allocate_during_a_fork(void* unused) {
    work(0);
    on_allocation = wait_for_the_allocator;
    work(1);
    if (__atomic_exchange_n(&on_allocation, NULL, __ATOMIC_RELAXED) != NULL) sem_post(&turns);
    return unused;
}

static void lock_the_allocator(void) {
    pthread_mutex_lock(&host_mutex);
    sem_post(&forking);
}

/* An allocator that is linked into the program registers its handlers last, and so takes its lock first. */
SCENE(fork_with_a_late_allocator) {
    sem_init(&turns, 0, 0);
    sem_init(&forking, 0, 0);
    pthread_atfork(lock_the_allocator, give_host_mutex, give_host_mutex);
    const pthread_t thread = start_thread(allocate_during_a_fork, NULL);
    sem_wait(&turns);
    const pid_t child = fork();
    if (child == 0) {
        work(5);
        _exit(0);
    }
    CHECK(wait_for(child) == 0);
    pthread_join(thread, NULL);
    check_total();
}

static void chatter(void) { engine_chatter(0); }

SCENE(fork_handlers_that_record) {
    work(1);
    before_fork = after_fork = chatter;
    fork_a_worker();
    check_total();
}

SCENE(exec_itself) {
    work(10);
    execl("/no/such/program", "program", NULL);
    work(10);
    check_total();
    const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
    if (child == 0) _exit(execl("/bin/true", "true", NULL));
    CHECK(wait_for(child) == 0);
    work(10);
    print_state();
    execl("/proc/self/exe", "again", "plain", NULL);
}

/* With "detach" the first process leaves at once, and the daemon works when its input has ended. */
SCENE(daemonise) {
    int done[2];
    char byte = 0;
    CHECK(pipe(done) == 0);
    work(10);
    if (fork() != 0) {
        close(done[1]);
        CHECK(*argument != '\0' || read(done[0], &byte, 1) == 1);
        return;
    }
    CHECK(setsid() > 0);
    if (fork() != 0) _exit(0);
    CHECK(chdir("/proc") == 0 && clearenv() == 0 && dup2(done[1], 3) == 3);
    umask(0);
    close_from(4);
    CHECK(*argument == '\0' || read(STDIN_FILENO, &byte, 1) == 0);
    work(10);
    work_on_a_new_thread(10);
    check_total();
    print_state();
    _exit(*argument == '\0' && write(3, &byte, 1) != 1);
}

SCENE(close_all_descriptors) {
    const int out = fcntl(STDOUT_FILENO, F_DUPFD, 500);
    for (int round = 0; round < 2; ++round) {
        close_from(0);
        work(10);
        /* Whatever number the engine used or kept is now the host's. */
        for (int fd = 0; fd < 10; ++fd) CHECK(open("own", O_RDWR | O_CREAT, 0600) == fd);
        work_on_a_new_thread(10);
        fork_a_worker();
        struct stat status;
        for (int fd = 0; fd < 10; ++fd) CHECK(fstat(fd, &status) == 0 && status.st_size == 0);
    }
    check_total();
    dup2(out, STDOUT_FILENO);
}

static pthread_barrier_t unloading;

static void* step_and_outlive(void* step) {
    tally((void (*)(void))step);
    pthread_barrier_wait(&unloading);
    pthread_barrier_wait(&unloading);
    return NULL;
}

SCENE(unload) {
    pthread_barrier_init(&unloading, NULL, 2);
    for (int round = 0; round < 5; ++round) {
        void* plugin = dlopen(argument, RTLD_NOW);
        CHECK(plugin != NULL);
        keeping_errno((void (*)(void))dlsym(plugin, "engine_start"));
        tally((void (*)(void))dlsym(plugin, "engine_step"));
        const pthread_t thread = start_thread(step_and_outlive, dlsym(plugin, "engine_step"));
        pthread_barrier_wait(&unloading);
        dlclose(plugin);
        printf("unloaded: %d\n", dlopen(argument, RTLD_NOW | RTLD_NOLOAD) == NULL);
        pthread_barrier_wait(&unloading);
        pthread_join(thread, NULL);
        const pid_t child = fork();
        if (child == 0) _exit(0);
        CHECK(wait_for(child) == 0);
    }
}
