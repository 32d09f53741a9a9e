// A mutex that needs no constructor or destructor, so that it works during static construction and exit.
#pragma once

#include <pthread.h>

namespace ptk {

class Mutex {
public:
    void lock() { pthread_mutex_lock(&mutex_); }
    bool try_lock() { return pthread_mutex_trylock(&mutex_) == 0; }
    void unlock() { pthread_mutex_unlock(&mutex_); }
    /// After a fork, when a thread that the child lacks may have held it.
    void reset_in_child() { pthread_mutex_init(&mutex_, nullptr); }

private:
    pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

class Locked {
public:
    explicit Locked(Mutex& mutex) : mutex_(mutex) { mutex_.lock(); }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() { mutex_.unlock(); }

private:
    Mutex& mutex_;
};

}  // namespace ptk
