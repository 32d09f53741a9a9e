/* Preloaded into llama.cpp: drops the model that EVICT names from memory when the sixth token is sampled, as the
 * kernel would if memory ran short. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void evict(const char* path) {
    FILE* maps = fopen("/proc/self/maps", "r");
    if (maps == NULL) abort();
    char line[4096];
    while (fgets(line, sizeof line, maps) != NULL) {
        void* begin = NULL;
        void* end = NULL;
        if (strstr(line, path) == NULL || sscanf(line, "%p-%p", &begin, &end) != 2) continue;
        madvise(begin, (size_t)((char*)end - (char*)begin), MADV_DONTNEED);
    }
    fclose(maps);
    const int fd = open(path, O_RDONLY);
    fdatasync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    close(fd);
}

float* llama_get_logits_ith(void* context, int index) {
    static int calls;
    const char* path = getenv("EVICT");
    if (++calls == 6 && path != NULL) evict(path);
    float* (*real)(void*, int) = NULL;
    *(void**)&real = dlsym(RTLD_NEXT, "llama_get_logits_ith");
    return real(context, index);
}
