// One thread serves every client as its socket becomes ready, so a slow one holds up no other.
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <map>
#include <memory>
#include <new>
#include <thread>

#include "network/http.hpp"

namespace ptk {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr unsigned most_clients = 512;
constexpr unsigned silence_seconds = 10;
/// For a whole request and its answer, however steadily the bytes trickle.
constexpr auto longest_exchange = 60s;

struct Server {
    std::function<ServerResponse(const HttpGet&)> answer;
    std::map<int, Clock::time_point> accepted;  ///< by socket
};

ServerResponse answer_to(const Server& server, MHD_Connection* client, const char* path, std::string_view method) {
    if (method != "GET" && method != "HEAD") return {.status = MHD_HTTP_METHOD_NOT_ALLOWED};
    const char* encodings = MHD_lookup_connection_value(client, MHD_HEADER_KIND, "Accept-Encoding");
    return server.answer({path, encodings != nullptr ? encodings : ""});
}

/// It answers as soon as the headers are in, and so reads no body.
MHD_Result on_request(void* server, MHD_Connection* client, const char* path, const char* method,
                      const char* /*version*/, const char* /*body*/, size_t* /*body_bytes*/, void** /*state*/) try {
    ServerResponse answer = answer_to(*static_cast<Server*>(server), client, path, method);
    const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response{
        MHD_create_response_from_buffer(answer.body.size(), answer.body.data(), MHD_RESPMEM_MUST_COPY),
        MHD_destroy_response};
    if (response == nullptr) return MHD_NO;
    const auto add = [&](const char* name, const char* value) { MHD_add_response_header(response.get(), name, value); };
    add("Content-Type", answer.content_type.c_str());
    add("Vary", "Accept-Encoding");
    add("Connection", "close");
    if (answer.gzipped) add("Content-Encoding", "gzip");
    if (answer.status == MHD_HTTP_METHOD_NOT_ALLOWED) add("Allow", "GET, HEAD");
    return MHD_queue_response(client, static_cast<unsigned>(answer.status), response.get());
} catch (const std::exception&) {
    return MHD_NO;
}

void on_connection(void* context, MHD_Connection* client, void** /*state*/, MHD_ConnectionNotificationCode event) {
    auto& accepted = static_cast<Server*>(context)->accepted;
    const int socket = MHD_get_connection_info(client, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    try {
        accepted.erase(socket);
        if (event == MHD_CONNECTION_NOTIFY_STARTED) accepted.emplace(socket, Clock::now());
    } catch (const std::bad_alloc&) {
        shutdown(socket, SHUT_RDWR);
    }
}

/// A listening socket, or -1 with `error` set.
int listen_on(const std::string& host, int port, std::string& error) {
    const addrinfo wanted{.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    error = "there is no such host";
    if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0) return -1;
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses{found, freeaddrinfo};
    for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
        const int fd = socket(address->ai_family, SOCK_STREAM, 0);
        const int yes = 1;
        if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
            bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) {
            return fd;
        }
        error = std::strerror(errno);
        close(fd);
    }
    return -1;
}

int port_of(int socket) {
    sockaddr_in6 address{};  // An IPv4 address has its port in the same place.
    socklen_t size = sizeof address;
    getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin6_port);
}

}  // namespace

Listening start_server(const std::string& host, int port, std::function<ServerResponse(const HttpGet&)> answer) {
    std::string error;
    const int listener = listen_on(host, port, error);
    if (listener < 0) return {.error = error};
    const auto server = std::make_shared<Server>(Server{std::move(answer)});
    MHD_Daemon* daemon =
        MHD_start_daemon(MHD_USE_AUTO, 0, nullptr, nullptr, on_request, server.get(), MHD_OPTION_LISTEN_SOCKET,
                         listener, MHD_OPTION_CONNECTION_LIMIT, most_clients, MHD_OPTION_CONNECTION_TIMEOUT,
                         silence_seconds, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server.get(), MHD_OPTION_END);
    if (daemon == nullptr) return {.error = "libmicrohttpd did not start"};
    std::thread{[server, daemon] {
        for (;;) {
            MHD_run_wait(daemon, server->accepted.empty() ? -1 : 1000);
            for (const auto& [socket, since] : server->accepted) {
                if (Clock::now() - since > longest_exchange) shutdown(socket, SHUT_RDWR);
            }
        }
    }}.detach();
    return {.port = port_of(listener)};
}

}  // namespace ptk
