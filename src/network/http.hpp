// The two halves of the module.
#pragma once

#include "network/network.hpp"

namespace ptk {

Listening start_server(const std::string& host, int port, std::function<HttpAnswer(const HttpGet&)> answer);

void start_client();
HttpReply send_post(const HttpPost& post);

}  // namespace ptk
