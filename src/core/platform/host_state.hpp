// Guards that keep a call from disturbing its host, or from being cut short by it.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <initializer_list>

namespace ptk {

class KeepErrno {
public:
    KeepErrno() = default;
    KeepErrno(const KeepErrno&) = delete;
    KeepErrno& operator=(const KeepErrno&) = delete;
    ~KeepErrno() { errno = saved_; }

private:
    int saved_ = errno;
};

/// Around system calls: keeps errno, and holds off cancellation, which would unwind through calls that promise not to.
class Undisturbed {
public:
    Undisturbed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
    Undisturbed(const Undisturbed&) = delete;
    Undisturbed& operator=(const Undisturbed&) = delete;
    ~Undisturbed() { pthread_setcancelstate(cancel_state_, nullptr); }

private:
    KeepErrno errno_;
    int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

/// Holds the host's signal handlers back, at the cost of two system calls. Faults still reach them, as blocking one
/// would be fatal.
class SignalsHeld {
public:
    SignalsHeld() {
        sigset_t held;
        sigfillset(&held);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&held, fault);
        is_held_ = pthread_sigmask(SIG_BLOCK, &held, &before_) == 0;
    }
    SignalsHeld(const SignalsHeld&) = delete;
    SignalsHeld& operator=(const SignalsHeld&) = delete;
    ~SignalsHeld() {
        if (is_held_) pthread_sigmask(SIG_SETMASK, &before_, nullptr);
    }

private:
    sigset_t before_{};
    bool is_held_;
};

}  // namespace ptk
