// Sends a load of made-up tokens to a llama-server that a trial has started, on a loopback port of its own.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "analysis/tune/llama_command.hpp"
#include "analysis/tune/load.hpp"
#include "analysis/tune/profile.hpp"
#include "cli/attach/attach.hpp"
#include "network/network.hpp"

namespace ptk {

class Replay {
public:
    /// Throws Error if there is no free port.
    Replay(Network& network, const Load& load);
    Replay(const Replay&) = delete;
    Replay& operator=(const Replay&) = delete;
    ~Replay() { stop(); }

    /// What makes the server listen only here, and answer only this object.
    LlamaCommand private_server(const LlamaCommand& command) const;
    Variables variables() const { return {{"LLAMA_API_KEY", key_}, {"LLAMA_ARG_API_PREFIX", ""}}; }

    /// The first call starts sending, which waits for the server to be ready.
    bool is_done();
    void stop();

    // These may be read once it has stopped.
    /// Its `worst_wait_ns` is left for the recording to tell.
    const Served& served() const { return served_; }
    const std::vector<Words>& replies() const { return replies_; }
    /// Completes "it ...". Empty if every request was answered.
    const std::string& problem() const { return problem_; }

private:
    PostResult post(const LoadRequest& request, size_t number) const;
    void send_all();
    void send(size_t index);

    Network& network_;
    const Load& load_;
    int port_;
    std::string key_;
    std::atomic<bool> stopping_ = false;
    std::atomic<bool> done_ = false;
    std::mutex mutex_;
    std::condition_variable answered_;
    unsigned open_ = 0;
    Served served_;
    std::vector<Words> replies_;
    std::string problem_;
    std::thread sender_;
};

}  // namespace ptk
