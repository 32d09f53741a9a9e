#include <httplib.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <semaphore>
#include <system_error>
#include <thread>

#include "network/http.hpp"

namespace ptk {
namespace {

constexpr int most_clients = 512;
constexpr time_t patience_seconds = 10;

/// Gives each client a thread. With a pool, a few stuck clients could take every thread and block all others.
class ThreadForEach : public httplib::TaskQueue {
public:
    void enqueue(std::function<void()> serve) override {
        room_->acquire();
        const auto work = [room = room_, serve = std::move(serve)] {
            serve();
            room->release();
        };
        try {
            std::thread{work}.detach();
        } catch (const std::system_error&) {
            work();
        }
    }
    void shutdown() override {}

private:
    std::shared_ptr<std::counting_semaphore<>> room_ = std::make_shared<std::counting_semaphore<>>(most_clients);
};

void send(ServerResponse answer, httplib::Response& response) {
    response.status = answer.status;
    response.set_header("Vary", "Accept-Encoding");
    if (answer.gzipped) response.set_header("Content-Encoding", "gzip");
    // The body goes through a content provider, since cpp-httplib would compress a plain body again, and slowly.
    const auto body = std::make_shared<std::string>(std::move(answer.body));
    response.set_content_provider(body->size(), answer.content_type,
                                  [body](size_t offset, size_t length, httplib::DataSink& sink) {
                                      return offset <= body->size() && length <= body->size() - offset &&
                                             sink.write(body->data() + offset, length);
                                  });
}

}  // namespace

Listening start_server(const std::string& host, int port, std::function<ServerResponse(const HttpGet&)> answer) {
    auto server = std::make_shared<httplib::Server>();
    const auto listener = std::make_shared<int>(-1);
    server->new_task_queue = [] { return new ThreadForEach; };
    // cpp-httplib's default is SO_REUSEPORT, with which two servers could bind one port and take turns to answer.
    server->set_socket_options([listener](int socket) {
        const int yes = 1;
        setsockopt(*listener = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    // No keep-alive: cpp-httplib polls an idle connection every few milliseconds, which costs more than a new
    // connection for each scrape.
    server->set_keep_alive_max_count(1);
    server->set_read_timeout(patience_seconds);
    server->set_write_timeout(patience_seconds);
    server->set_tcp_nodelay(true);
    // Requests are answered before cpp-httplib's routing, which would read a body of any size.
    server->set_pre_routing_handler(
        [answer = std::move(answer)](const httplib::Request& request, httplib::Response& response) {
            if (request.method != "GET" && request.method != "HEAD") {
                response.set_header("Allow", "GET, HEAD");
                response.status = 405;
            } else {
                send(answer({request.path, request.get_header_value("Accept-Encoding")}), response);
            }
            return httplib::Server::HandlerResponse::Handled;
        });

    errno = 0;
    const int bound = port == 0 ? server->bind_to_any_port(host) : server->bind_to_port(host, port) ? port : -1;
    if (bound < 0) return {.error = *listener >= 0 && errno != 0 ? std::strerror(errno) : "there is no such host"};
    // cpp-httplib listens with a backlog of only five connections.
    listen(*listener, SOMAXCONN);
    std::thread{[server] { server->listen_after_bind(); }}.detach();
    return {.port = bound};
}

}  // namespace ptk
