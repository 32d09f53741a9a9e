#include "network/http.hpp"

namespace ptk {
namespace {

class LinkedNetwork final : public Network {
public:
    LinkedNetwork() { start_client(); }

    Listening listen(const std::string& host, int port, std::function<ServerResponse(const HttpGet&)> answer) override {
        return start_server(host, port, std::move(answer));
    }
    PostResult post(const HttpPost& post) override { return send_post(post); }
};

}  // namespace
}  // namespace ptk

ptk::Network* pertoken_network() {
    static ptk::LinkedNetwork network;
    return &network;
}
