// Everything that differs between operating systems.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <span>

#include "core/platform/ticks.hpp"

namespace ptk::platform {

#ifdef __APPLE__
inline constexpr bool is_macos = true;
#else
inline constexpr bool is_macos = false;
#endif

/// An environment variable, or "" where it is unset or the process runs with raised privileges.
const char* environment(const char* name);

/// PERTOKEN_DIR, or else the system's shared-memory folder.
const char* segment_folder();

const char* program_name();
uint64_t thread_id();
/// True only if it is certain that this process has no such thread any more.
bool thread_is_gone(uint64_t id);

/// What ps and pkill call this process, where the system lets that be changed. Not for the guest.
void set_process_name(const char* name);

/// A number that every copy of the runtime in this process computes alike, and no other process does.
uint64_t process_key();

/// What monotonic_ns() reads.
clockid_t monotonic_clock();

/// The CPU's counter, where it runs at one rate and agrees across cores.
ClockSource best_clock();

/// The cores that this process may run on; at least 1.
unsigned usable_cores();

/// On a Mac that also has efficiency cores, those that are not. Otherwise 0.
unsigned performance_cores();

/// Totals that only rise.
struct Usage {
    /// Of the calling thread. The time is negative if the system would not say.
    int64_t cpu_ns;
    uint32_t preemptions;
    uint32_t sleeps;
    /// Of the process.
    int64_t storage_bytes;
};
/// It keeps errno.
Usage usage();

/// The path of the running executable, or false.
bool executable_path(std::span<char> out);

/// Backs a page-aligned range of the mapped file `path` with memory, so that touching it cannot raise SIGBUS.
/// The range must not have been written to.
bool back_with_memory(const char* path, std::byte* base, size_t offset, size_t bytes);

int64_t modified_ns(const struct stat& file);

/// Makes an empty file for its owner alone, if it can even with no descriptor to spare.
void make_empty_file(const char* path);

/// Sleeps while `word` is `value`, for at most `timeout_ns`. It may return early, and keeps errno.
void wait_on_word(const uint32_t& word, uint32_t value, uint64_t timeout_ns);
void wake_word(const uint32_t& word);

/// Gives up the descriptor of a locked and mapped file, as far as the system can without dropping the lock. Returns
/// the descriptor if it had to stay open, and otherwise -1.
int release_descriptor(int fd);

}  // namespace ptk::platform
