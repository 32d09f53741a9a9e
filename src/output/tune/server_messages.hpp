// The bodies of a request to llama-server's /completion, and of its reply.
#pragma once

#include <string>
#include <vector>

#include "analysis/tune/load.hpp"

namespace ptk {

/// With made-up tokens that depend only on `number`. No cache shortens it, and the reply has exactly its length.
std::string completion_request(const LoadRequest& request, size_t number);

struct CompletionReply {
    std::vector<std::string> tokens;
    std::string error;
};

CompletionReply read_completion(const std::string& body);

}  // namespace ptk
