#include "cli/experiment/replay.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "output/tune/server_messages.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

constexpr const char* loopback = "127.0.0.1";

int free_port() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0) throw Error(fmt::format("cannot open a socket: {}", std::strerror(errno)));
    const int error = bind(fd, generic, size) == 0 && getsockname(fd, generic, &size) == 0 ? 0 : errno;
    close(fd);
    if (error != 0) throw Error(fmt::format("cannot get a port on {}: {}", loopback, std::strerror(error)));
    return ntohs(address.sin_port);
}

}  // namespace

Replay::Replay(Network& network, const Load& load)
    : network_(network), load_(load), port_(free_port()), replies_(load.requests.size()) {
    std::random_device random;
    key_ = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

LlamaCommand Replay::private_server(const LlamaCommand& command) const {
    LlamaCommand server = command.with({"--host", loopback, "--port", std::to_string(port_)}).value_or(command);
    if (server.value_of("--host") != loopback) throw Error("cannot tune this server: it has no option --host");
    for (const char* option : {"--api-key", "--api-key-file", "--api-prefix", "--ssl-key-file", "--ssl-cert-file"}) {
        server = server.without(option);
    }
    return server;
}

bool Replay::is_done() {
    if (!sender_.joinable() && !stopping_) sender_ = std::thread{&Replay::send_all, this};
    return done_;
}

void Replay::stop() {
    stopping_ = true;
    if (sender_.joinable()) sender_.join();
}

PostResult Replay::post(const LoadRequest& request, size_t number) const {
    const std::string body = completion_request(request, number);
    return network_.post({.url = fmt::format("http://{}:{}/completion", loopback, port_),
                          .headers = {"Content-Type: application/json", "Authorization: Bearer " + key_},
                          .body = body,
                          .cancelled = [this] { return stopping_.load(); },
                          .is_direct = true});
}

void Replay::send(size_t index) {
    const PostResult reply = post(load_.requests[index], index + 1);
    const CompletionReply read = read_completion(reply.body);
    const std::lock_guard lock{mutex_};
    if (reply.status != 200 && problem_.empty()) {
        problem_ = fmt::format("did not answer a request of {} tokens: {}", load_.requests[index].prompt_tokens,
                               reply.status == 0 ? reply.error : read.error);
    }
    served_.output_tokens += static_cast<double>(read.tokens.size());
    replies_[index] = read.tokens;
    --open_;
    answered_.notify_all();
}

void Replay::send_all() {
    using Clock = std::chrono::steady_clock;
    // It refuses connections, and then answers 503, until the model is loaded.
    for (long status = 0; !stopping_ && (status == 0 || status == 503);) {
        std::this_thread::sleep_for(std::chrono::milliseconds{25});
        status = post({0, 1, 1}, 0).status;
    }
    std::vector<std::thread> clients;
    const Clock::time_point began = Clock::now();
    std::unique_lock lock{mutex_};
    for (size_t i = 0; i < load_.requests.size() && !stopping_ && problem_.empty(); ++i) {
        // Time in which the server would be idle is skipped.
        const int64_t pause_ns = i == 0 ? 0 : load_.requests[i].arrival_ns - load_.requests[i - 1].arrival_ns;
        answered_.wait_for(lock, std::chrono::nanoseconds{pause_ns}, [this] { return open_ == 0; });
        try {
            clients.emplace_back(&Replay::send, this, i);
            served_.most_open = std::max(served_.most_open, ++open_);
        } catch (const std::system_error& error) {
            problem_ = fmt::format("could not be sent its load, for want of a thread: {}", error.what());
        }
    }
    lock.unlock();
    for (std::thread& client : clients) client.join();
    served_.ns = std::chrono::duration<double, std::nano>(Clock::now() - began).count();
    done_ = true;
}

}  // namespace ptk
