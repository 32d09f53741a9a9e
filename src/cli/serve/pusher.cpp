#include "cli/serve/pusher.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/io/printing.hpp"
#include "output/monitoring/gzip.hpp"

namespace ptk {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds first_backoff = 500ms;
constexpr std::chrono::milliseconds longest_backoff = 30s;
constexpr std::chrono::seconds longest_retry_after = 1h;
constexpr std::chrono::milliseconds last_timeout = 3s;
constexpr size_t most_message_bytes = 300;

bool is_retryable(const PostResult& reply) {
    return reply.transient || reply.status == 429 || (reply.status >= 502 && reply.status <= 504);
}

std::string failure_text(const PostResult& reply) {
    if (reply.status == 0) return reply.error;
    const std::string message = read_otlp_status(reply.body).substr(0, most_message_bytes);
    return fmt::format("the receiver answered {}{}", reply.status, message.empty() ? "" : ": " + message);
}

std::shared_ptr<MetricSet> copy_of(const MetricSet& set) {
    auto copy = std::make_shared<MetricSet>();
    copy->add(set);
    if (copy->failed()) throw std::bad_alloc{};
    return copy;
}

OtlpResource resource_of(const MetricSource& source, std::map<std::string, std::string> attributes) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    attributes.try_emplace("host.name", host.data());
    attributes["service.name"] = source.service;
    // Each process is a writer of its own, whatever the sidecar's instance is called.
    const std::string own = source.engine != nullptr ? source.engine->process : fmt::format("sidecar-{}", getpid());
    const std::string stated =
        attributes.contains("service.instance.id") ? attributes["service.instance.id"] : attributes["host.name"];
    attributes["service.instance.id"] = stated + '-' + own;
    if (source.engine == nullptr) return {std::move(attributes)};
    attributes.erase("process.pid");
    attributes["process.executable.name"] = source.engine->program;
    return {std::move(attributes), source.engine->pid};
}

}  // namespace

Pusher::Pusher(Sidecar& sidecar, Network& network, OtlpSettings settings, std::map<std::string, std::string> attributes)
    : sidecar_(sidecar), network_(network), settings_(std::move(settings)), attributes_(std::move(attributes)) {
    sidecar_.pushes.enabled = true;
    if (settings_.temporality == Temporality::delta) {
        AllTold unused;
        encode(unused);
    }
    thread_ = std::thread{[this] { run(); }};
}

Pusher::~Pusher() {
    {
        const std::lock_guard lock{mutex_};
        stopping_ = true;
    }
    woken_.notify_all();
    thread_.join();
}

bool Pusher::wait_until(Clock::time_point time) {
    std::unique_lock lock{mutex_};
    return !woken_.wait_until(lock, time, [this] { return stopping_.load(); });
}

void Pusher::tell(const std::string& message) {
    if (message != last_message_ && !message.empty()) complain(message);
    last_message_ = message;
}

std::string Pusher::encode(AllTold& now_told) {
    std::string request;
    sidecar_.collect([&](const MetricSource& source) {
        const int64_t now_ns = unix_ns();
        std::vector<TimedSet> sets{source.sets.begin(), source.sets.end()};
        std::vector<std::shared_ptr<MetricSet>> deltas;
        for (size_t i = 0; settings_.temporality == Temporality::delta && i < sets.size(); ++i) {
            const std::pair key{source.engine != nullptr ? source.engine->process : "", i};
            const Told& now = now_told[key] = {copy_of(*sets[i].set), now_ns};
            // What came before this sidecar, an earlier one may have sent. That goes for the steps in the rings too.
            if (source.engine != nullptr && source.engine->start_unix_ns < sidecar_.started_unix_ns()) {
                told_.try_emplace(key, now);
            }
            const auto before = told_.find(key);
            if (before == told_.end()) continue;
            deltas.emplace_back(copy_of(*now.totals))->subtract(*before->second.totals);
            sets[i] = {deltas.back().get(), before->second.unix_ns};
        }
        add_otlp_resource(request, resource_of(source, attributes_), sets, settings_.temporality, now_ns);
    });
    std::erase_if(told_, [&](const auto& entry) { return !now_told.contains(entry.first); });
    return request;
}

bool Pusher::deliver(const std::string& body, Clock::time_point retry_until, bool is_last) {
    HttpPost post{.url = settings_.url,
                  .headers = settings_.headers,
                  .body = body,
                  .timeout = is_last ? last_timeout : settings_.timeout,
                  .certificate = settings_.certificate,
                  .client_certificate = settings_.client_certificate,
                  .client_key = settings_.client_key,
                  .cancelled = [&] { return stopping_ && !is_last; }};
    post.headers.insert(post.headers.end(), {"Content-Type: application/x-protobuf", "User-Agent: pertoken"});
    if (settings_.gzip) post.headers.emplace_back("Content-Encoding: gzip");

    for (std::chrono::milliseconds backoff = first_backoff;; backoff = std::min(backoff * 2, longest_backoff)) {
        const PostResult reply = network_.post(post);
        if (reply.status / 100 == 2 && !is_otlp_response(reply.content_type, reply.body)) {
            tell(fmt::format(
                "cannot push metrics: the endpoint answered {}, but not as an OTLP receiver does. Check its "
                "port and path",
                reply.status));
            ++sidecar_.pushes.failed;
            return false;
        }
        if (reply.status / 100 == 2) {
            const PartialSuccess partial = read_otlp_response(reply.body);
            sidecar_.pushes.rejected_points += partial.rejected_points;
            ++sidecar_.pushes.accepted;
            const bool is_whole = partial.rejected_points == 0 && partial.message.empty();
            tell(is_whole ? ""
                          : fmt::format("the OTLP receiver rejected {} data points: {}", partial.rejected_points,
                                        partial.message.substr(0, most_message_bytes)));
            return true;
        }
        // libcurl's messages hold times, so they are compared by their start.
        if (const std::string message = "cannot push metrics: " + failure_text(reply);
            !post.cancelled() && (reply.status != 0 || !last_message_.starts_with(message.substr(0, 40)))) {
            tell(message);
        }
        const bool retryable = is_retryable(reply);
        if (retryable && reply.retry_after)
            not_before_ = Clock::now() + std::min(*reply.retry_after, longest_retry_after);
        const auto jittered = std::uniform_int_distribution{backoff.count() / 2, backoff.count() * 3 / 2}(random_);
        const Clock::time_point again =
            reply.retry_after ? not_before_ : Clock::now() + std::chrono::milliseconds{jittered};
        if (!retryable || again >= retry_until || !wait_until(again)) {
            ++sidecar_.pushes.failed;
            return reply.status != 0 && !retryable;
        }
        ++sidecar_.pushes.retries;
    }
}

void Pusher::push(Clock::time_point retry_until, bool is_last) {
    try {
        AllTold now_told;
        std::string body = encode(now_told);
        if (settings_.gzip) body = gzipped(body);
        if (deliver(body, retry_until, is_last)) told_ = std::move(now_told);
    } catch (const std::exception& error) {
        ++sidecar_.pushes.failed;
        tell(fmt::format("cannot push metrics: {}", error.what()));
    }
}

void Pusher::run() {
    for (Clock::time_point due = Clock::now() + settings_.interval; wait_until(std::max(due, not_before_));) {
        due = Clock::now() + settings_.interval;
        push(due, false);
    }
    if (Clock::now() >= not_before_) push(Clock::now(), true);
}

}  // namespace ptk
