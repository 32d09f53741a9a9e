// The two halves of the module.
#pragma once

#include "network/network.hpp"

namespace ptk {

Listening start_server(const std::string& host, int port, std::function<ServerResponse(const HttpGet&)> answer);

void start_client();
PostResult send_post(const HttpPost& post);

}  // namespace ptk
