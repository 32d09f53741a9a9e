#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <memory>

#include "network/http.hpp"

namespace ptk {
namespace {

constexpr size_t most_reply_bytes = size_t{4} << 20;

size_t keep_body(char* bytes, size_t /*one*/, size_t size, void* body) {
    auto& kept = *static_cast<std::string*>(body);
    if (size > most_reply_bytes - kept.size()) return 0;
    kept.append(bytes, size);
    return size;
}

int ask_cancelled(void* post, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<const HttpPost*>(post)->cancelled() ? 1 : 0;
}

bool is_transient(CURLcode code) {
    constexpr std::array lasting{CURLE_UNSUPPORTED_PROTOCOL, CURLE_URL_MALFORMAT,      CURLE_PEER_FAILED_VERIFICATION,
                                 CURLE_SSL_CERTPROBLEM,      CURLE_SSL_CACERT_BADFILE, CURLE_WRITE_ERROR};
    return std::ranges::find(lasting, code) == lasting.end();
}

}  // namespace

void start_client() { curl_global_init(CURL_GLOBAL_DEFAULT); }

PostResult send_post(const HttpPost& post) {
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{curl_slist_append(nullptr, "Expect:"),
                                                               curl_slist_free_all};
    std::array<char, CURL_ERROR_SIZE> error{};
    PostResult reply;
    const std::unique_ptr<CURL, void (*)(CURL*)> handle{curl_easy_init(), curl_easy_cleanup};
    if (handle == nullptr || headers == nullptr) return {.error = "out of memory", .transient = true};
    for (const std::string& header : post.headers) curl_slist_append(headers.get(), header.c_str());

    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
    set(CURLOPT_URL, post.url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_POSTFIELDS, post.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(post.body.size()));
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(post.timeout.count()));
    set(CURLOPT_ACCEPT_ENCODING, "gzip");
    set(CURLOPT_ERRORBUFFER, error.data());
    set(CURLOPT_WRITEFUNCTION, keep_body);
    set(CURLOPT_WRITEDATA, &reply.body);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, ask_cancelled);
    set(CURLOPT_XFERINFODATA, &post);
    if (post.is_direct) set(CURLOPT_PROXY, "");
    if (!post.certificate.empty()) {
        set(CURLOPT_CAINFO, post.certificate.c_str());
        set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (!post.client_certificate.empty()) set(CURLOPT_SSLCERT, post.client_certificate.c_str());
    if (!post.client_key.empty()) set(CURLOPT_SSLKEY, post.client_key.c_str());

    if (const CURLcode code = curl_easy_perform(handle.get()); code != CURLE_OK) {
        return {.error = error[0] != '\0' ? error.data() : curl_easy_strerror(code), .transient = is_transient(code)};
    }
    curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &reply.status);
    const char* type = nullptr;
    curl_easy_getinfo(handle.get(), CURLINFO_CONTENT_TYPE, &type);
    if (type != nullptr) reply.content_type = type;
    // libcurl reads both forms of the header, seconds and a date.
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle.get(), CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0) reply.retry_after = std::chrono::seconds{seconds};
    return reply;
}

}  // namespace ptk
