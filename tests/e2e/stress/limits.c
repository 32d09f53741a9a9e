/* Scenes of a process that lacks room or rights. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "engine.h"
#include "host.h"

static void limit(__rlimit_resource_t resource, rlim_t most) {
    struct rlimit limits;
    getrlimit(resource, &limits);
    limits.rlim_cur = most;
    CHECK(setrlimit(resource, &limits) == 0);
}

static int crowd_size = 40;
static pthread_barrier_t crowd;

static void wait_for_crowd(void) { pthread_barrier_wait(&crowd); }
static void step_with_crowd(void) { engine_step_around(wait_for_crowd); }

/* All the steps are open at once, however the threads are scheduled, and all end before any thread does. */
static void* work_in_crowd(void* unused) {
    tally(step_with_crowd);
    wait_for_crowd();
    return unused;
}

static void work_on_many_threads_at_once(void) {
    pthread_t threads[crowd_size];
    pthread_barrier_init(&crowd, NULL, crowd_size);
    work(5);
    for (int i = 0; i < crowd_size; ++i) threads[i] = start_thread(work_in_crowd, NULL);
    for (int i = 0; i < crowd_size; ++i) pthread_join(threads[i], NULL);
    check_total();
}

/* The argument, if any, is the number of threads. */
SCENE(crowded) {
    if (*argument != '\0') crowd_size = (int)strtol(argument, NULL, 10);
    work_on_many_threads_at_once();
}

/* The argument is in MiB. The host then needs half of it for itself. */
SCENE(small_address_space) {
    const size_t bytes = strtoul(argument, NULL, 10) << 20;
    limit(RLIMIT_AS, bytes);
    work(1);
    void* own = malloc(bytes / 2);
    CHECK(own != NULL);
    free(own);
    work_on_many_threads_at_once();
}

/* The argument is in KiB. Passing the limit would raise SIGXFSZ. */
SCENE(small_file_size) {
    limit(RLIMIT_FSIZE, strtoul(argument, NULL, 10) << 10);
    work_on_many_threads_at_once();
}

SCENE(no_descriptor_left) {
    limit(RLIMIT_NOFILE, 3);
    work_on_many_threads_at_once();
}

/* Waits between the two halves for its input to end. */
SCENE(pause_halfway) {
    work(10);
    puts("halfway");
    fflush(stdout);
    CHECK(getchar() == EOF);
    work_on_many_threads_at_once();
}

SCENE(raised_privileges) {
    printf("secure: %lu\n", getauxval(AT_SECURE));
    work(10);
    check_total();
}

void refuse_system_call(const char* name, int error) {
    static const struct {
        const char* name;
        unsigned number;
    } calls[] = {{"flock", SYS_flock},     {"ftruncate", SYS_ftruncate}, {"getrusage", SYS_getrusage},
                 {"madvise", SYS_madvise}, {"openat", SYS_openat},       {"statfs", SYS_statfs}};
    size_t index = 0;
    while (strcmp(calls[index].name, name) != 0) CHECK(++index < sizeof calls / sizeof *calls);
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[index].number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

SCENE(sandbox) {
    refuse_system_call(argument, EPERM);
    work(10);
    work_on_a_new_thread(10);
    check_total();
}

SCENE(closed_stderr) {
    work(1);
    close(STDERR_FILENO);
    keeping_errno(engine_print);
}
