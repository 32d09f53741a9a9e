"""Metrics, snapshots, the read tracker and the buffer profile."""

import io
import math
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import pertoken
from pertoken import BufferProfile, Counter, Gauge, Histogram, ReadTracker, Snapshot


def test_a_counter_sums_threads_and_its_reset_leaves_snapshots_alone():
    counter = Counter("threads_added", labels={"shard": 1})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(counter.inc, range(100)))
    counter.inc()
    counter.inc(amount=2)
    assert counter.value == Counter("threads_added", labels={"shard": "1"}).value == 4953
    counter.reset()
    assert (counter.value, Snapshot().find("threads_added", {"shard": 1})["value"]) == (0, 4953)
    assert Snapshot().find("threads_added") is None


def test_instruments_pickle_by_name(program):
    made = Counter("sent", labels={"to": "worker"}), Gauge("sent_level"), ReadTracker("sent_reads", 2, ["w"])
    code = """
        import pickle, sys, pertoken
        other = pertoken.Counter("first_here")
        counter, gauge, tracker = pickle.loads(bytes.fromhex(sys.argv[1]))
        counter.inc(5), gauge.set(2), tracker.ticket(1, "w", "demand", 8)
        sent = pertoken.Snapshot().find("sent", {"to": "worker"})
        print(sent["value"], gauge.value, other.value, tracker.total()["requested_reads"])
    """
    assert program(code, pickle.dumps(made).hex()) == "5 2.0 0 1\n"


def test_a_histogram_gives_quantiles_within_one_percent_and_times_blocks_and_calls():
    sizes = Histogram("sizes")
    assert sizes.quantile(0.5) is None
    for value in range(1, 10_001):
        sizes.record(value)
    for q in (0.01, 0.5, 0.99, 1):
        assert sizes.quantile(q) == pytest.approx(math.ceil(q * 10_000), rel=0.01)

    waits = Histogram("waits", unit="ns")
    with waits.time():
        time.sleep(0.002)
    waits.time()(time.sleep)(0.002)
    assert Snapshot().find("waits")["count"] == 2
    assert waits.quantile(0) >= 1_900_000


def test_the_difference_of_snapshots_is_read_by_prometheus_own_parser():
    parser = pytest.importorskip("prometheus_client.parser")
    label = 'a "b"\n\\'
    counter, depth = Counter("changed", labels={"why": label}), Gauge("depth")
    tiles = Histogram("tiles", bounds=[8, 32])
    counter.inc(100)
    earlier = Snapshot()
    counter.inc(7)
    depth.set(1.5)
    depth.add(-4)
    for value in (8, 9, 33):
        tiles.record(value)
    pertoken.record_decision("tile", "matmul", "32x32", 0.5)
    change = Snapshot() - earlier
    families = parser.text_string_to_metric_families(change.to_prometheus())
    samples = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert (samples["changed_total", label], samples["depth",]) == (7, -2.5)
    assert [samples["tiles_bucket", bound] for bound in ("8", "32", "+Inf")] == [1, 2, 3]
    assert change.to_dict()["decisions"] == [{"pass": "tile", "subject": "matmul", "choice": "32x32", "score": 0.5}]


def test_a_wait_for_a_ticket_lets_its_reader_run_and_goes_on_the_read_line():
    tracker = ReadTracker("experts", 4)
    with pertoken.profile() as recording, pertoken.Step("decode"):
        ticket = tracker.ticket(3, "up", "prefetch", 4096, item=17)
        assert not ticket.wait(0.01)
        reader = threading.Timer(0.01, ticket.measure, [lambda: io.BytesIO(bytes(4096)).read()])
        reader.start()
        assert ticket.wait()
        tracker.use(3, "up", 17, hit=False)
        reader.join()
    assert (ticket.done(), ticket.failed()) == (True, False)
    assert tracker.total(layer=3, kind="up", source="prefetch")["read_bytes"] == 4096
    assert tracker.total(kind="gate")["requested_reads"] == 0
    assert recording.report()["phases"]["decode"]["ledger_ns"]["read"] >= 9_000_000
    assert "1 read, 4" in recording.text() and "longest 0 ns" not in recording.text()


@pytest.mark.parametrize("reader", ["own thread", "joined thread", "asynchronous"])
def test_only_a_read_that_blocks_the_steps_own_thread_stalls_it(reader):
    def read():
        time.sleep(0.01)
        return 8

    def read_for(step):
        with step.join():
            ticket.measure(read)

    with pertoken.profile() as recording, pertoken.Step("decode") as step:
        ticket = ReadTracker("stalling", 1).ticket(0, "up", "demand", 8)
        if reader == "own thread":
            ticket.measure(read)
        elif reader == "joined thread":
            thread = threading.Thread(target=read_for, args=[step])
            thread.start()
            thread.join()
        else:
            ticket.begin()
            ticket.finish(read())
    reads = recording.report()["phases"]["decode"]["reads"]
    if reader == "own thread":
        assert reads["stalled_ns"] == reads["wait_ns"] >= 9_000_000
        assert reads["hidden_ns"] == reads["busy_ns"] - reads["stalled_ns"]
    else:
        assert (reads["stalled_ns"], reads["hidden_ns"]) == (0, reads["read_ns"])


def test_a_read_that_raises_or_comes_short_has_failed():
    tracker = ReadTracker("failing", 1)
    raised, short, sizeless = (tracker.ticket(0, "gate", "demand", 8) for _ in range(3))
    with pytest.raises(ZeroDivisionError):
        raised.measure(lambda: 1 // 0)
    assert short.measure(lambda: b"abc") == b"abc"
    assert sizeless.measure(lambda: (b"abc", 3)) == (b"abc", 3)
    assert [(ticket.failed(), ticket.wait()) for ticket in (raised, short, sizeless)] == [(True, False)] * 3


def test_the_interpreter_exits_cleanly_while_a_daemon_thread_waits(program):
    code = """
        import threading, time, pertoken
        ticket = pertoken.ReadTracker("never", 1).ticket(0, "up", "demand", 1)
        def wait():
            while True:
                ticket.wait(0.0001)
        threading.Thread(target=wait, daemon=True).start()
        time.sleep(0.02)
        print("done")
    """
    assert program(code) == "done\n"


def test_a_refused_metric_raises_with_its_name(program):
    code = """
        import pertoken
        pertoken.Counter("clash")
        for make in (lambda: pertoken.Gauge("clash"), lambda: pertoken.Histogram("falling", bounds=[2, 1])):
            try:
                make()
            except ValueError as error:
                print(str(error).partition(":")[0])
    """
    assert program(code) == "'clash'\n'falling'\n"


def test_a_buffer_profile_separates_ops_from_gaps():
    profile = BufferProfile(["norm", "matmul", "norm", "lost"], [10, 20, 30, 80, 90, 110, 0, 0], ns_per_tick=2)
    assert (profile.op_ns, profile.busy_ns, profile.gap_ns, profile.invalid_pairs) == (160, 200, 40, 1)
    assert profile.rows[:2] == [
        {"name": "matmul", "count": 1, "device_ns": 100},
        {"name": "norm", "count": 2, "device_ns": 60},
    ]
    assert "matmul" in str(profile)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Counter("down").inc(-1), ValueError, "amount must be from 0"),
        (lambda: Counter(7), TypeError, "name must be a str, not 7"),
        (lambda: Gauge("level").set("high"), TypeError, "value must be a number, not 'high'"),
        (lambda: Histogram("halves").record(0.5), TypeError, "value must be an integer"),
        (lambda: Histogram("halves").quantile(2), ValueError, "q must be from 0 to 1"),
        (lambda: ReadTracker("small", 2).ticket(2, "up", "demand", 1), ValueError, "layer must be from 0 to 1"),
        (lambda: ReadTracker("small", 2).use(0, "side", 1, hit=True), ValueError, "kind must be one of gate, up"),
        (lambda: BufferProfile("norm", [1, 2]), TypeError, "expected several names"),
    ],
)
def test_a_bad_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
