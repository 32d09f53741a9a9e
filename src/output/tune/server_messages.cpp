#include "output/tune/server_messages.hpp"

#include <random>

#include "output/json/json.hpp"

namespace ptk {

std::string completion_request(const LoadRequest& request, size_t number) {
    // Every vocabulary has these, since it has a token for each byte.
    constexpr unsigned first_token = 32;
    constexpr unsigned token_choices = 224;
    std::mt19937 random{static_cast<uint32_t>(number)};
    std::vector<unsigned> prompt(std::max<uint64_t>(request.prompt_tokens, 1));
    for (unsigned& token : prompt) token = first_token + static_cast<unsigned>(random() % token_choices);
    return dump({{"prompt", prompt},
                 {"n_predict", request.output_tokens},
                 {"ignore_eos", true},
                 {"cache_prompt", false},
                 {"seed", 1},
                 {"return_tokens", true},
                 {"response_fields", {"tokens"}}},
                -1);
}

CompletionReply read_completion(const std::string& body) {
    const Json json = Json::parse(body, nullptr, false);
    CompletionReply reply;
    if (!json.is_object()) return {.error = "its reply is no JSON"};
    for (const Json& token : json.value("tokens", Json::array())) reply.tokens.push_back(dump(token, -1));
    const Json::json_pointer message{"/error/message"};
    if (json.contains(message)) reply.error = dump(json.at(message), -1);
    return reply;
}

}  // namespace ptk
