#ifdef __linux__

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string_view>

#include "core/base/hash.hpp"
#include "core/platform/host_state.hpp"
#include "core/platform/platform.hpp"

namespace ptk::platform {
namespace {

/// The start of a small file, ended by a NUL; empty if it cannot be read.
std::string_view read_start(const char* path, std::span<char> buffer) {
    ssize_t size = 0;
    if (const int fd = open(path, O_RDONLY | O_CLOEXEC); fd >= 0) {
        size = read(fd, buffer.data(), buffer.size() - 1);
        close(fd);
    }
    const size_t length = size > 0 ? static_cast<size_t>(size) : 0;
    buffer[length] = '\0';
    return {buffer.data(), length};
}

}  // namespace

const char* environment(const char* name) {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
}

const char* segment_folder() {
    const char* chosen = environment("PERTOKEN_DIR");
    return *chosen != '\0' ? chosen : "/dev/shm";
}

const char* program_name() { return program_invocation_short_name; }

uint64_t thread_id() { return static_cast<uint64_t>(syscall(SYS_gettid)); }

bool thread_is_gone(uint64_t id) { return syscall(SYS_tgkill, getpid(), id, 0) != 0 && errno == ESRCH; }

void set_process_name(const char* name) { prctl(PR_SET_NAME, name); }

uint64_t process_key() {
    uint64_t key = hash_word(1, static_cast<uint64_t>(getpid()));
    // The pid namespace tells containers apart, and the start time (the 22nd field) a reused pid.
    if (struct stat space{}; stat("/proc/self/ns/pid", &space) == 0) key = hash_word(key, space.st_ino);
    std::array<char, 1024> buffer{};
    const char* field = std::strrchr(read_start("/proc/self/stat", buffer).data(), ')');
    for (int number = 2; field != nullptr && number < 22; ++number) field = std::strchr(field + 1, ' ');
    if (field != nullptr) key = hash_word(key, std::strtoull(field, nullptr, 10));
    // An exec keeps both but is another program, and gets its own stack.
    return hash_word(key, getauxval(AT_RANDOM));
}

clockid_t monotonic_clock() { return CLOCK_MONOTONIC; }

ClockSource best_clock() {
#if defined(__x86_64__) || defined(__aarch64__)
    // The kernel has tested the counter, and gives up on it if it drifts between cores.
    std::array<char, 64> buffer{};
    const std::string_view source =
        read_start("/sys/devices/system/clocksource/clocksource0/current_clocksource", buffer);
    if (source == "tsc\n" || source == "arch_sys_counter\n") return ClockSource::cpu_counter;
#endif
    return ClockSource::monotonic;
}

unsigned usable_cores() {
    cpu_set_t cores;
    const long count =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? static_cast<unsigned>(count) : 1;
}

unsigned performance_cores() { return 0; }

Usage usage() {
    const KeepErrno kept;
    // The times that getrusage gives move only at the scheduler's ticks.
    timespec cpu{};
    rusage thread{};
    rusage process{};
    const bool known = clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu) == 0 && getrusage(RUSAGE_THREAD, &thread) == 0 &&
                       getrusage(RUSAGE_SELF, &process) == 0;
    return {known ? int64_t{cpu.tv_sec} * 1'000'000'000 + cpu.tv_nsec : -1, static_cast<uint32_t>(thread.ru_nivcsw),
            static_cast<uint32_t>(thread.ru_nvcsw), int64_t{process.ru_inblock} * 512};
}

bool executable_path(std::span<char> out) {
    const ssize_t length = readlink("/proc/self/exe", out.data(), out.size() - 1);
    if (length <= 0) return false;
    out[static_cast<size_t>(length)] = '\0';
    return true;
}

bool back_with_memory(const char* path, std::byte* base, size_t offset, size_t bytes) {
    constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, from Linux 5.14
    if (madvise(base + offset, bytes, populate_write) == 0) return true;
    // An older kernel does not know the advice, and a sandbox may refuse it.
    if (errno != EINVAL && errno != EPERM && errno != ENOSYS) {
        // It has taken all that was left, which the host may need.
        madvise(base + offset, bytes, MADV_REMOVE);
        errno = ENOSPC;
        return false;
    }
    // Any signal would undo the allocation, so a fast timer could keep it from ever ending.
    const SignalsHeld held;
    const int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) return false;
    const int error = posix_fallocate(fd, static_cast<off_t>(offset), static_cast<off_t>(bytes));
    close(fd);
    errno = error;
    return error == 0;
}

int64_t modified_ns(const struct stat& file) { return file.st_mtim.tv_sec * 1'000'000'000 + file.st_mtim.tv_nsec; }

void make_empty_file(const char* path) {
    if (const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR); fd >= 0) {
        close(fd);
    } else {
        mknod(path, S_IFREG | S_IRUSR | S_IWUSR, 0);
    }
}

void wait_on_word(const uint32_t& word, uint32_t value, uint64_t timeout_ns) {
    const KeepErrno kept;
    constexpr uint64_t second = 1'000'000'000;
    const timespec timeout{static_cast<time_t>(timeout_ns / second), static_cast<long>(timeout_ns % second)};
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &timeout, nullptr, 0);
}

void wake_word(const uint32_t& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT32_MAX, nullptr, nullptr, 0); }

int release_descriptor(int fd) {
    // The mapping keeps the open file, and so its lock, even in a program that closes all descriptors.
    close(fd);
    return -1;
}

}  // namespace ptk::platform

#endif
