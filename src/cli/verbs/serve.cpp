// pertoken serve: the sidecar, which exports the metrics of every engine on this machine.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <memory>

#include "cli/attach/attach.hpp"
#include "cli/io/network_module.hpp"
#include "cli/io/printing.hpp"
#include "cli/io/stop_signals.hpp"
#include "cli/options/quantities.hpp"
#include "cli/serve/pusher.hpp"
#include "cli/verbs/verb.hpp"
#include "core/platform/platform.hpp"
#include "output/monitoring/gzip.hpp"
#include "trace/error.hpp"

namespace ptk {
namespace {

struct ServeArguments {
    std::string host = "127.0.0.1";
    int port = 9464;
    SidecarOptions sidecar;
};

void take_address(ServeArguments& arguments, const std::string& text) {
    const size_t colon = text.rfind(':');
    std::string host = text.substr(0, colon);
    const bool bracketed = host.starts_with('[') && host.ends_with(']');
    if (bracketed) host = host.substr(1, host.size() - 2);
    if (colon == std::string::npos || host.empty() || (!bracketed && host.find(':') != std::string::npos)) {
        throw Error(fmt::format("--listen takes HOST:PORT, such as 127.0.0.1:9464 or [::]:9464, not '{}'", text));
    }
    arguments.host = host;
    arguments.port = static_cast<int>(parse_number("the port of --listen", text.substr(colon + 1), 0, UINT16_MAX));
}

std::string address_text(const std::string& host, int port) {
    return host.find(':') != std::string::npos ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

ServerResponse answer(Sidecar& sidecar, const HttpGet& request) {
    if (request.path == "/healthz") {
        return sidecar.healthy() ? ServerResponse{.body = "ok\n"}
                                 : ServerResponse{.status = 503, .body = "reading has stalled\n"};
    }
    if (request.path != "/metrics")
        return {.status = request.path == "/" ? 200 : 404, .body = "See /metrics or /healthz\n"};
    try {
        ServerResponse metrics{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                               .body = sidecar.prometheus_text(),
                               .gzipped = accepts_gzip(request.accept_encoding)};
        if (metrics.gzipped) metrics.body = gzipped(metrics.body);
        return metrics;
    } catch (const std::exception& error) {
        return {.status = 500, .body = fmt::format("{}\n", error.what())};
    }
}

int serve(ServeArguments& arguments) {
    if ((arguments.sidecar.slow_step_ns == 0) != arguments.sidecar.recordings.empty()) {
        throw Error("--slow-step and --recordings go together: one says when to save a recording, and the other where");
    }
    if (arguments.sidecar.late_token_ns != 0 && arguments.sidecar.slow_step_ns == 0) {
        throw Error("--late-token goes with --slow-step and --recordings");
    }
    const Environment environment = [](const std::string& name) { return platform::environment(name.c_str()); };
    std::optional<OtlpSettings> otlp = otlp_settings(environment, complain);
    const std::map<std::string, std::string> attributes = resource_attributes(environment, complain);
    if (attributes.contains("service.name")) arguments.sidecar.service = attributes.at("service.name");
    Network& network = load_network();
    catch_stop_signals();
    std::signal(SIGPIPE, SIG_IGN);

    // The server's thread shares it, as nothing waits for that to end.
    const auto sidecar = std::make_shared<Sidecar>(arguments.sidecar);
    sidecar->poll();
    const Listening listening =
        network.listen(arguments.host, arguments.port, [sidecar](const HttpGet& get) { return answer(*sidecar, get); });
    if (listening.port == 0) {
        throw Error(fmt::format("cannot listen on {}: {}. Choose another address with --listen",
                                address_text(arguments.host, arguments.port), listening.error));
    }
    std::optional<Pusher> pusher;
    if (otlp) pusher.emplace(*sidecar, network, std::move(*otlp), attributes);
    complain(fmt::format("serving the engines of {} at http://{}/metrics{}", platform::segment_folder(),
                         address_text(arguments.host, listening.port), pusher ? ", and pushing them over OTLP" : ""));

    while (!stop_requested()) sleep_unless_signalled(sidecar->poll());
    sidecar->poll(true);
    pusher.reset();
    // The server's thread is still running, and must not meet the libraries' destructors.
    _exit(0);
}

}  // namespace

Verb serve_verb() {
    const auto arguments = std::make_shared<ServeArguments>();
    SidecarOptions& sidecar = arguments->sidecar;
    return {
        .name = "serve",
        .summary = "Export the metrics of this machine's engines to Prometheus and OpenTelemetry",
        .examples =
            "  pertoken serve\n"
            "  pertoken serve --listen 0.0.0.0:9464 --slow-step 500ms --recordings /var/lib/pertoken\n"
            "  OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 pertoken serve\n",
        .options =
            {
                {"--listen", "HOST:PORT", "Where /metrics and /healthz are served. By default, 127.0.0.1:9464",
                 [arguments](const std::string& text) { take_address(*arguments, text); }},
                time_option(
                    "--keep-dead", sidecar.keep_dead_ns,
                    "How long an engine that has ended is exported, before its segment is deleted. By default, 5m",
                    true),
                time_option("--slow-step", sidecar.slow_step_ns, "Save a recording around any step that takes longer"),
                time_option("--late-token", sidecar.late_token_ns,
                            "And around any later first token. By default, as --slow-step"),
                {"--recordings", "FOLDER", "Where to save them",
                 [&sidecar](const std::string& path) { sidecar.recordings = path; }},
                size_option("--disk-budget", sidecar.disk_budget_bytes,
                            "Delete the oldest of them past this. By default, 1GB"),
            },
        .run = [arguments] { return serve(*arguments); },
    };
}

}  // namespace ptk
