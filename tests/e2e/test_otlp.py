"""The sidecar's pushes, decoded by OpenTelemetry's own classes behind a receiver on loopback."""

import email.utils
import gzip
import itertools
import queue
import ssl
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as service
from opentelemetry.proto.metrics.v1 import metrics_pb2

from support.command import run
from support.production import eventually

PUSHES = "pertoken_sidecar_pushes_total"
ONLY_AT_THE_END = 3_600_000


def attributes(owner) -> dict:
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in owner.attributes}


@dataclass
class Push:
    path: str
    headers: dict
    body: bytes
    time: float

    def resources(self) -> dict:
        """By service name: the resource's attributes, and its metrics by name."""
        body = gzip.decompress(self.body) if self.headers.get("Content-Encoding") == "gzip" else self.body
        request = service.ExportMetricsServiceRequest.FromString(body)
        size = request.ByteSize()
        request.DiscardUnknownFields()
        assert request.ByteSize() == size
        return {
            attributes(each.resource)["service.name"]: (
                attributes(each.resource),
                {metric.name: metric for scope in each.scope_metrics for metric in scope.metrics},
            )
            for each in request.resource_metrics
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, headers, reply = self.server.replies.pop(0) if self.server.replies else (self.server.usual, {}, b"")
        self.server.pushes.put(Push(self.path, dict(self.headers), body, time.time()))
        if status is None:
            return
        self.send_response(status)
        for name, value in {"Content-Length": len(reply), **headers}.items():
            self.send_header(name, value() if callable(value) else str(value))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *arguments) -> None:
        pass


class Receiver(ThreadingHTTPServer):
    """Gives its `replies` in turn, and then the usual status. None hangs up."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.usual, self.pushes = [], 200, queue.Queue()

    def start(self, machine, interval_ms: int, **variables):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        env = {f"OTEL_EXPORTER_OTLP_{name}": value for name, value in {"ENDPOINT": self.url, **variables}.items()}
        return machine.sidecar(env={"OTEL_METRIC_EXPORT_INTERVAL": interval_ms, **env})

    def next(self) -> Push:
        return self.pushes.get(timeout=60)


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()


def test_the_official_classes_read_every_kind_of_metric(machine, receiver):
    began_ns = time.time_ns()
    engine = machine.engine("é\udcff", OTEL_SERVICE_NAME="chat").do("request", 9).do("add", 3).do("reads", 2)
    engine.do("observe", 24).do("observe", 25).do("observe", 26)
    machine.env |= {"OTEL_RESOURCE_ATTRIBUTES": "zone=a%2Cb, host.name=box", "OTEL_SERVICE_NAME": "watcher"}
    headers = "api-key=s%3D1, x=y"
    sidecar = receiver.start(
        machine, ONLY_AT_THE_END, ENDPOINT=receiver.url + "/otel/", HEADERS=headers, COMPRESSION="gzip"
    )
    assert sidecar.stop() == 0
    push = receiver.next()
    assert push.path == "/otel/v1/metrics"
    wanted = {"api-key": "s=1", "x": "y", "Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
    assert push.headers.items() >= wanted.items()
    assert push.resources()["watcher"][1]["pertoken_sidecar_engines"].gauge.data_points[0].as_double == 1
    resource, metrics = push.resources()["chat"]
    assert resource.items() >= {"zone": "a,b", "host.name": "box", "process.pid": engine.pid}.items()

    tokens = metrics["pertoken_output_tokens"].sum
    assert (tokens.is_monotonic, tokens.aggregation_temporality) == (
        True,
        metrics_pb2.AGGREGATION_TEMPORALITY_CUMULATIVE,
    )
    (point,) = tokens.data_points
    assert (point.as_int, attributes(point)["model"]) == (9, "é\\xff")
    assert began_ns <= point.start_time_unix_nano < point.time_unix_nano <= time.time_ns()
    assert metrics["level"].gauge.data_points[0].as_double == -1.5
    assert (metrics["pertoken_read_bytes"].unit, metrics["pertoken_ledger"].unit) == ("By", "s")
    (tiles,) = metrics["tiles"].histogram.data_points
    assert (list(tiles.explicit_bounds), list(tiles.bucket_counts)) == ([10, 25, 50], [0, 2, 1, 0])
    assert (tiles.count, tiles.sum, tiles.min, tiles.max) == (3, 75, 24, 26)
    (sizes,) = metrics["sizes"].histogram.data_points
    assert sizes.bucket_counts[list(sizes.explicit_bounds).index(31)] == sum(sizes.bucket_counts) == 3
    assert len(sizes.bucket_counts) == len(sizes.explicit_bounds) + 1
    (first,) = metrics["gen_ai.server.time_to_first_token"].histogram.data_points
    assert (first.count, first.explicit_bounds[0], first.explicit_bounds[-1]) == (1, 0.001, 10)
    assert {"gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.request.model"} <= attributes(first).keys()


@pytest.mark.parametrize("status", [429, 502, 504, None])
def test_a_passing_failure_is_tried_again_with_the_same_request(machine, receiver, status):
    receiver.usual = status
    receiver.start(machine, 800)
    # Each new request has another time in it.
    bodies = (receiver.next().body for _ in range(30))
    assert any(first == second for first, second in itertools.pairwise(bodies))


def test_retry_after_is_obeyed_in_both_its_forms_past_the_interval(machine, receiver):
    date = {"Retry-After": lambda: email.utils.formatdate(time.time() + 2, usegmt=True)}
    receiver.replies = [(503, {"Retry-After": 1}, b""), (429, date, b"")]
    receiver.start(machine, 50)
    first, second, third = (receiver.next().time for _ in range(3))
    assert min(second - first, third - second) >= 0.99


def test_refusals_and_partial_successes_are_counted_and_never_sent_again(machine, receiver):
    partial = service.ExportMetricsServiceResponse(partial_success={"rejected_data_points": 4, "error_message": "old"})
    receiver.replies = [
        (500, {"Retry-After": 1}, b""),
        (400, {}, b"\x12\x03bad"),
        (200, {}, partial.SerializeToString()),
    ]
    sidecar = receiver.start(machine, 100, METRICS_ENDPOINT=receiver.url + "/own")
    pushes = [receiver.next() for _ in range(5)]
    assert len({each.body for each in pushes}) == 5
    assert pushes[0].path == "/own"
    scrape = sidecar.scrape()
    assert scrape.total(PUSHES, result="failed") == 2
    assert scrape.total("pertoken_sidecar_push_retries_total") == 0
    assert scrape.total("pertoken_sidecar_rejected_points_total") == 4
    assert "answered 400: bad" in sidecar.log
    assert "rejected 4 data points: old" in sidecar.log


@pytest.mark.parametrize(("preference", "tokens"), [("cumulative", 17), ("delta", 7)])
def test_an_outage_queues_nothing_and_loses_no_token(machine, receiver, preference, tokens):
    engine = machine.engine().do("steps", 10)
    receiver.usual = 503
    sidecar = receiver.start(machine, 20, METRICS_TEMPORALITY_PREFERENCE=preference)
    engine.do("steps", 7)
    failed = sidecar.scrape().total(PUSHES, result="failed")
    eventually(lambda: sidecar.scrape().total(PUSHES, result="failed") > failed + 5)
    assert sidecar.log.count("answered 503") == 1
    receiver.usual = 200
    eventually(lambda: sidecar.scrape().total(PUSHES, result="accepted") >= 2)
    assert sidecar.stop() == 0
    pushes = list(receiver.pushes.queue)
    sent = [each.resources()["scripted-engine"][1]["pertoken_output_tokens"].sum.data_points[0] for each in pushes]
    last_counts = pushes[-1].resources()["pertoken"][1]["pertoken_sidecar_pushes"].sum
    assert last_counts.aggregation_temporality == (1 if preference == "delta" else 2)
    # Requests that start at the same time are attempts at the same stretch, of which the last was taken.
    assert sum({point.start_time_unix_nano: point.as_int for point in sent}.values()) == tokens


def test_deltas_leave_out_the_steps_that_an_earlier_sidecar_read(machine, receiver):
    engine = machine.engine().do("steps", 10)
    machine.sidecar().wait_for("pertoken_analysed_steps_total", 10)
    sidecar = receiver.start(machine, ONLY_AT_THE_END, METRICS_TEMPORALITY_PREFERENCE="delta")
    engine.do("steps", 7)
    assert sidecar.stop() == 0
    _, metrics = receiver.next().resources()["scripted-engine"]
    names = ("pertoken_output_tokens", "pertoken_ledger_steps", "pertoken_op_calls")
    assert [metrics[name].sum.data_points[0].as_int for name in names] == [7, 7, 7]


def test_tls_checks_the_receiver_and_can_show_a_certificate(machine, receiver):
    key, certificate = machine.cwd / "key.pem", machine.cwd / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    run([*request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.verify_mode = ssl.CERT_REQUIRED
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    receiver.url = receiver.url.replace("http", "https")

    client = {"CLIENT_CERTIFICATE": certificate, "CLIENT_KEY": key}
    doubting = receiver.start(machine, ONLY_AT_THE_END, **client)
    assert doubting.stop() == 0
    assert "certificate" in doubting.log
    assert receiver.pushes.empty()
    env = {"ENDPOINT": receiver.url, "CERTIFICATE": certificate, **client}
    assert machine.sidecar(env={f"OTEL_EXPORTER_OTLP_{name}": value for name, value in env.items()}).stop() == 0
    assert "pertoken" in receiver.next().resources()


def test_an_unsupported_value_gets_a_warning_and_stops_nothing(machine, receiver):
    sidecar = receiver.start(machine, 50, COMPRESSION="zstd", PROTOCOL="http/json")
    assert "pertoken" in receiver.next().resources()
    assert sidecar.scrape().total("pertoken_sidecar_engines") == 0
    assert ("COMPRESSION is 'zstd'" in sidecar.log, "PROTOCOL is 'http/json'" in sidecar.log) == (True, True)


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Type": "text/html"}, b"<p>Sign in"),
        ({}, b"ok\n"),
        ({"Content-Type": "application/x-protobuf"}, b"\n\x7f"),
    ],
)
def test_a_200_that_is_no_otlp_reply_is_a_failure(machine, receiver, headers, body):
    receiver.replies = [(200, headers, body)]
    sidecar = receiver.start(machine, 50)
    sidecar.wait_for(PUSHES, 1, result="failed")
    assert "not as an OTLP receiver does" in sidecar.log
