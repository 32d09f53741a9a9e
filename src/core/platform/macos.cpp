#ifdef __APPLE__

#include <crt_externs.h>
#include <fcntl.h>
#include <libproc.h>
#include <mach-o/dyld.h>
#include <pthread.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "core/base/atomics.hpp"
#include "core/base/hash.hpp"
#include "core/platform/host_state.hpp"
#include "core/platform/platform.hpp"

namespace ptk::platform {
namespace {

// macOS has no public futex before 14.4. Waits are rare, so all words share one condition.
pthread_mutex_t words_mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t words_changed = PTHREAD_COND_INITIALIZER;

constinit std::array<char, PATH_MAX> user_folder{};

void find_user_folder() {
    const size_t size = confstr(_CS_DARWIN_USER_TEMP_DIR, user_folder.data(), user_folder.size());
    if (size == 0 || size > user_folder.size()) user_folder[0] = '\0';
}

}  // namespace

const char* environment(const char* name) {
    const char* value = issetugid() == 0 ? std::getenv(name) : nullptr;
    return value != nullptr ? value : "";
}

/// macOS has no tmpfs. The user's temporary folder is the same for all of that user's processes.
const char* segment_folder() {
    const char* chosen = environment("PERTOKEN_DIR");
    if (*chosen != '\0') return chosen;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_user_folder);
    return user_folder[0] != '\0' ? user_folder.data() : "/tmp";
}

const char* program_name() { return getprogname(); }

/// As on Linux, it fits 32 bits, and the main thread's is the pid.
uint64_t thread_id() {
    if (pthread_main_np() != 0) return static_cast<uint64_t>(getpid());
    uint64_t id = 0;
    pthread_threadid_np(nullptr, &id);
    return static_cast<uint32_t>(id);
}

bool thread_is_gone(uint64_t /*id*/) { return false; }

void set_process_name(const char* /*name*/) {}

uint64_t process_key() {
    uint64_t key = hash_word(1, static_cast<uint64_t>(getpid()));
    // The start time tells a reused pid apart.
    std::array query{CTL_KERN, KERN_PROC, KERN_PROC_PID, getpid()};
    kinfo_proc process{};
    if (size_t size = sizeof process; sysctl(query.data(), query.size(), &process, &size, nullptr, 0) == 0) {
        const timeval& start = process.kp_proc.p_starttime;
        key = hash_word(hash_word(key, static_cast<uint64_t>(start.tv_sec)), static_cast<uint64_t>(start.tv_usec));
    }
    // An exec keeps both but is another program, and gets its own stack.
    return hash_word(key, reinterpret_cast<uintptr_t>(*_NSGetArgv()));
}

/// CLOCK_MONOTONIC counts whole microseconds here. This one is mach_absolute_time(), which Metal's times are on too.
clockid_t monotonic_clock() { return CLOCK_UPTIME_RAW; }

ClockSource best_clock() { return ClockSource::monotonic; }

unsigned usable_cores() { return static_cast<unsigned>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L)); }

unsigned performance_cores() {
    const auto number = [](const char* name) {
        int value = 0;
        size_t size = sizeof value;
        return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
    };
    return number("hw.nperflevels") > 1 ? static_cast<unsigned>(number("hw.perflevel0.physicalcpu")) : 0;
}

/// macOS does not count a thread's switches, and without them its time off the CPU has no cause. So that is left at
/// none.
Usage usage() {
    const KeepErrno kept;
    rusage_info_v2 process{};
    if (proc_pid_rusage(getpid(), RUSAGE_INFO_V2, reinterpret_cast<rusage_info_t*>(&process)) != 0)
        return {.cpu_ns = -1};
    const uint64_t paged_in = process.ri_pageins * static_cast<uint64_t>(getpagesize());
    return {.cpu_ns = monotonic_ns(),
            .storage_bytes = static_cast<int64_t>(std::max(process.ri_diskio_bytesread, paged_in))};
}

bool executable_path(std::span<char> out) {
    std::array<char, PATH_MAX> given{};
    std::array<char, PATH_MAX> real{};
    auto size = static_cast<uint32_t>(given.size());
    return _NSGetExecutablePath(given.data(), &size) == 0 && realpath(given.data(), real.data()) != nullptr &&
           strlcpy(out.data(), real.data(), out.size()) < out.size();
}

/// Only writing to a range of a sparse file gives it blocks.
bool back_with_memory(const char* path, std::byte* /*base*/, size_t offset, size_t bytes) {
    static constexpr std::array<char, 16384> zeros{};
    const int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) return false;
    size_t done = 0;
    while (done < bytes) {
        const ssize_t wrote =
            pwrite(fd, zeros.data(), std::min(zeros.size(), bytes - done), static_cast<off_t>(offset + done));
        if (wrote < 0 && errno == EINTR) continue;
        if (wrote <= 0) break;
        done += static_cast<size_t>(wrote);
    }
    const int error = errno;
    close(fd);
    errno = error;
    return done == bytes;
}

int64_t modified_ns(const struct stat& file) {
    return file.st_mtimespec.tv_sec * 1'000'000'000 + file.st_mtimespec.tv_nsec;
}

void make_empty_file(const char* path) {
    if (const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR); fd >= 0) close(fd);
}

void wait_on_word(const uint32_t& word, uint32_t value, uint64_t timeout_ns) {
    // Waiting on a condition is a cancellation point.
    const Undisturbed undisturbed;
    constexpr uint64_t second = 1'000'000'000;
    timeout_ns = std::min(timeout_ns, second);
    const timespec timeout{static_cast<time_t>(timeout_ns / second), static_cast<long>(timeout_ns % second)};
    pthread_mutex_lock(&words_mutex);
    if (load_acquire(word) == value) pthread_cond_timedwait_relative_np(&words_changed, &words_mutex, &timeout);
    pthread_mutex_unlock(&words_mutex);
}

void wake_word(const uint32_t& /*word*/) {
    pthread_mutex_lock(&words_mutex);
    pthread_cond_broadcast(&words_changed);
    pthread_mutex_unlock(&words_mutex);
}

/// A mapping does not keep its file's lock here.
int release_descriptor(int fd) { return fd; }

}  // namespace ptk::platform

#endif
