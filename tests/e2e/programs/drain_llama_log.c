/* At exit, waits until llama.cpp's logging thread has printed everything. Other programs are left alone. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

__attribute__((destructor)) static void drain(void) {
    void* (*log)(void) = (void* (*)(void))dlsym(RTLD_DEFAULT, "_Z15common_log_mainv");
    void (*pause_log)(void*) = (void (*)(void*))dlsym(RTLD_DEFAULT, "_Z16common_log_pauseP10common_log");
    /* Only builds with a shared libllama-common leak their logger. The others have destroyed theirs by now. */
    Dl_info home;
    const int leaks = dladdr((void*)log, &home) != 0 && strstr(home.dli_fname, "libllama-common") != NULL;
    if (leaks && log != NULL && pause_log != NULL) pause_log(log());
}
