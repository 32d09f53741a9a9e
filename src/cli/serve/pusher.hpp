// Pushes the sidecar's metrics over OTLP/HTTP, on a thread of its own.
//
// It holds one request at a time. One that the receiver has not taken when the next is due is dropped, and nothing is
// lost by that but resolution, as the next has the totals.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <thread>

#include "cli/serve/sidecar.hpp"
#include "network/network.hpp"
#include "output/monitoring/otlp_settings.hpp"

namespace ptk {

class Pusher {
public:
    Pusher(Sidecar& sidecar, Network& network, OtlpSettings settings, std::map<std::string, std::string> attributes);
    Pusher(const Pusher&) = delete;
    Pusher& operator=(const Pusher&) = delete;
    /// Makes one last attempt, of a few seconds at most.
    ~Pusher();

private:
    using Clock = std::chrono::steady_clock;
    /// For delta temporality: the totals that the receiver has been told of.
    struct Told {
        std::shared_ptr<const MetricSet> totals;
        int64_t unix_ns;
    };
    /// By process and set.
    using AllTold = std::map<std::pair<std::string, size_t>, Told>;

    void run();
    void push(Clock::time_point retry_until, bool is_last);
    std::string encode(AllTold& now_told);
    /// False if the receiver may never have seen it.
    bool deliver(const std::string& body, Clock::time_point retry_until, bool is_last);
    /// False if told to stop meanwhile.
    bool wait_until(Clock::time_point time);
    /// Says it on stderr, unless it is what was last said.
    void tell(const std::string& message);

    Sidecar& sidecar_;
    Network& network_;
    const OtlpSettings settings_;
    const std::map<std::string, std::string> attributes_;
    AllTold told_;
    /// From the receiver's Retry-After.
    Clock::time_point not_before_;
    std::string last_message_;
    std::mt19937 random_{std::random_device{}()};

    std::mutex mutex_;
    std::condition_variable woken_;
    std::atomic<bool> stopping_ = false;
    std::thread thread_;
};

}  // namespace ptk
