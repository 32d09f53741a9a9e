// HTTP for `pertoken serve` and `tune`. It is a module that only they load, since libcurl and libmicrohttpd would
// slow every start of the command.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptk {

struct HttpGet {
    std::string path;
    std::string accept_encoding;
};

struct ServerResponse {
    int status = 200;
    std::string content_type = "text/plain; charset=utf-8";
    std::string body;
    bool gzipped = false;
};

/// A port, or why there is none.
struct Listening {
    int port = 0;
    std::string error;
};

struct HttpPost {
    std::string url;
    std::vector<std::string> headers;
    std::string_view body;
    std::chrono::milliseconds timeout{};
    std::string certificate;
    std::string client_certificate;
    std::string client_key;
    /// Called about once a second. The request is abandoned if it returns true.
    std::function<bool()> cancelled;
    /// Whether to ignore the proxy that the environment names.
    bool is_direct = false;
};

struct PostResult {
    long status = 0;  ///< 0 if none came
    std::string error;
    /// Whether a retry may succeed, which it will not after a bad URL or certificate.
    bool transient = false;
    std::optional<std::chrono::seconds> retry_after;
    std::string content_type;
    std::string body;
};

class Network {
public:
    /// Answers until the process ends, from a thread of its own. Port 0 takes any that is free.
    virtual Listening listen(const std::string& host, int port,
                             std::function<ServerResponse(const HttpGet&)> answer) = 0;
    virtual PostResult post(const HttpPost& post) = 0;

protected:
    ~Network() = default;
};

}  // namespace ptk

/// The module's one entry. Call it before any thread is started.
extern "C" __attribute__((visibility("default"))) ptk::Network* pertoken_network();
