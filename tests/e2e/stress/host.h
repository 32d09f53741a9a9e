/* A program that treats its engine badly, one scene at a time: `stress_ENGINE SCENE [ARGUMENT]`. What it prints on
 * stdout does not depend on the engine, unless the engine has disturbed it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Defines a scene. `argument` is "" if none was given. */
#define SCENE(name)                                                                            \
    static void name(const char* argument);                                                    \
    __attribute__((constructor(200))) static void add_##name(void) { add_scene(#name, name); } \
    static void name(__attribute__((unused)) const char* argument)
void add_scene(const char* name, void (*scene)(const char*));

/* Ends the program with status 1. */
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
void check(bool holds, const char* condition, const char* file, int line);

/* Calls `call`, and checks that errno is as it was. */
void keeping_errno(void (*call)(void));
/* Calls `step`, and adds to the file "tally", in which all processes count the steps that began and that ended. */
void tally(void (*step)(void));
/* Runs steps of the program's own engine. */
void work(int steps);
void work_on_a_new_thread(int steps);
/* Checks that the engine has counted the steps of this process, and no others. */
void check_total(void);

pthread_t start_thread(void* (*run)(void*), void* argument);
/* Its wait status. */
int wait_for(pid_t child);
void close_from(int first_descriptor);
/* Has a system call fail with `error` from now on, as a sandbox would. */
void refuse_system_call(const char* name, int error);
/* Prints the descriptors, signal dispositions, locale and whatever else a library could leave changed. */
void print_state(void);

/* Called before a fork and after it, by handlers that were registered before any library's. */
extern void (*before_fork)(void);
extern void (*after_fork)(void);
/* Called once, by the next realloc. The library allocates while it holds its lock, so this is a sure way in there. */
extern void (*on_allocation)(void);

#ifdef __cplusplus
}
#endif
