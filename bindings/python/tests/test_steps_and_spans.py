"""Steps, spans, counts and requests, as a recording shows them."""

import asyncio
import inspect
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import pertoken
from pertoken import Lane, Request, Span, Step

MS = 1_000_000


def clean_report(recording, **options) -> dict:
    report = recording.report(**options)
    assert not any(report["losses"].values())
    return report


def calls(rows) -> dict[str, int]:
    return {row["name"]: row["count"] for row in rows}


def test_steps_have_their_tokens_counts_and_a_ledger_that_adds_up():
    lane = Lane("toy")
    lane.set("threads", 8)
    with pertoken.profile() as recording, Request(lane=lane) as request:
        with Step("prefill", input_tokens=12, lane=lane) as step:
            request.join(step)
            request.add_tokens()
        step.set_tokens(output_tokens=1)
        for _ in range(3):
            with Step("decode", lane=lane) as step:
                request.join(step)
                with Span("encode", "graph"), Span("sync", "wait"):
                    time.sleep(0.005)
                pertoken.count("dispatches", 2)
                pertoken.count("retries")
                request.add_tokens()
    assert step.counts()["dispatches"] == 2
    [described] = [each for each in clean_report(recording)["lanes"] if each["phases"]]
    assert (described["model"], described["settings"]) == ("toy", {"threads": "8"})
    assert (described["requests"]["finished"], described["requests"]["output_tokens"]) == (1, 4)
    prefill, decode = described["phases"]["prefill"], described["phases"]["decode"]
    assert (prefill["steps"], prefill["input_tokens"], prefill["output_tokens"]) == (1, 12, 1)
    assert (decode["steps"], decode["input_tokens"], decode["output_tokens"]) == (3, 3, 3)
    assert [decode["counts"][name] for name in ("dispatches", "retries", "sync_waits")] == [6, 3, 3]
    assert decode["ledger_ns"]["sync"] >= 14 * MS
    assert sum(decode["ledger_ns"].values()) == decode["timed_wall_ns"]


def test_every_line_and_phase_is_reported_under_its_own_name():
    lines = ["comm", "read", "transfer", "alloc", "encode", "sample", "sync", "host"]
    phases = ["prefill", "decode", "mixed", "other"]
    with pertoken.profile() as recording:
        for phase in phases:
            with Step(phase):
                for line in ["op", *lines]:
                    with Span(line):
                        pass
    assert [step["phase"] for step in recording.steps()] == phases
    decode = clean_report(recording)["phases"]["decode"]
    assert calls(decode["ops"]) == {"op": 1}
    assert {span["name"]: span["line"] for span in decode["spans"]} == {line: line for line in lines}


def test_decorators_keep_the_function_and_record_each_call():
    @Span("op", "fall", layer=3)
    def fall(depth: int) -> int:
        """Its words."""
        return 1 + fall(depth - 1) if depth else 0

    @Step("decode")
    @Span("sample")
    def decode(fail):
        if fail:
            raise KeyError
        return fall(2)

    with pertoken.profile() as recording:
        assert decode(False) == 2
        with pytest.raises(KeyError):
            decode(True)
    assert (fall.__doc__, str(inspect.signature(fall))) == ("Its words.", "(depth: int) -> int")
    phase = clean_report(recording)["phases"]["decode"]
    assert (phase["timed_steps"], calls(phase["spans"])) == (2, {decode.__qualname__: 2})
    assert [(op["name"], op["layer"]) for op in recording.ops()] == [("fall", 3)] * 3


def test_a_decorated_generator_is_timed_only_while_it_makes_an_item():
    @Span("op", "make")
    def echo():
        try:
            yield (yield 1)
        except KeyError:
            return "caught"

    @Span("op", "make later")
    async def later():
        yield 1
        yield 2

    async def drain():
        return [item async for item in later()]

    with pertoken.profile() as recording, Step("decode"):
        items = echo()
        assert next(items) == 1
        with Span("host", "consumer"):
            time.sleep(0.005)
        assert items.send("sent") == "sent"
        with pytest.raises(StopIteration, match="caught"):
            items.throw(KeyError())
        assert asyncio.run(drain()) == [1, 2]
    assert calls(clean_report(recording)["phases"]["decode"]["ops"]) == {"make": 3, "make later": 3}


def test_a_task_that_outlives_the_step_that_made_it_works_for_later_ones():
    async def worker(jobs):
        while await jobs.get():
            with Span("encode"):
                await asyncio.sleep(0.005)
            jobs.task_done()

    async def engine():
        jobs, task = asyncio.Queue(), None
        for _ in range(3):
            with Step("decode"):
                task = task or asyncio.create_task(worker(jobs))
                await jobs.put(True)
                await jobs.join()

    with pertoken.profile() as recording:
        asyncio.run(engine())
    assert [step["encode_ns"] >= 4 * MS for step in recording.steps()] == [True] * 3


def test_steps_count_from_the_start_though_their_request_is_read_before_them():
    with pertoken.profile() as recording, pertoken.Request():
        for _ in range(3):
            with Step("decode"), Span("op"):
                pass
    begins = [step["begin_ns"] for step in recording.steps()]
    assert 0 <= begins[0] < begins[1] < begins[2]
    assert min(op["begin_ns"] for op in recording.ops()) >= 0


def test_tasks_on_one_thread_keep_their_own_steps():
    async def engine(name, dispatches):
        lane = Lane(name)
        for _ in range(3):
            with Step("decode", lane=lane):
                with Span("sync", f"wait {name}"):
                    await asyncio.sleep(0.005)
                with Span("op", name):
                    pertoken.count("dispatches", dispatches)

    async def both():
        await asyncio.gather(engine("a", 1), engine("b", 10))

    with pertoken.profile() as recording:
        asyncio.run(both())
    lanes = {lane["model"]: lane["phases"]["decode"] for lane in clean_report(recording)["lanes"] if lane["phases"]}
    for name, dispatches in [("a", 3), ("b", 30)]:
        assert (calls(lanes[name]["ops"]), calls(lanes[name]["spans"])) == ({name: 3}, {f"wait {name}": 3})
        assert lanes[name]["counts"]["dispatches"] == dispatches
        assert lanes[name]["ledger_ns"]["sync"] >= 14 * MS


def test_threads_share_one_span_object_and_join_the_step_that_they_work_for():
    span, together = Span("op", "shared"), threading.Barrier(2)
    one, five = Step("decode", lane=Lane("one")), Step("decode", lane=Lane("five"))

    def work(step, times):
        with step.join():
            with span:
                together.wait(60)
            for _ in range(times - 1):
                with span:
                    pass

    with pertoken.profile() as recording, ThreadPoolExecutor(2) as pool, one, five:
        list(pool.map(work, [one, five], [1, 5]))
    lanes = {lane["model"]: lane["phases"]["decode"] for lane in clean_report(recording)["lanes"] if lane["phases"]}
    assert {name: calls(phase["ops"]) for name, phase in lanes.items()} == {"one": {"shared": 1}, "five": {"shared": 5}}


def test_a_generator_may_leave_its_span_on_another_thread():
    def tokens():
        with Span("op", "moved"):
            yield

    with pertoken.profile() as recording, Step("decode"), ThreadPoolExecutor(1) as pool:
        items = tokens()
        next(items)
        pool.submit(list, items).result()
    assert calls(clean_report(recording)["phases"]["decode"]["ops"]) == {"moved": 1}


def test_while_off_nothing_is_counted_and_a_reset_starts_again(program):
    code = """
        import pertoken
        with pertoken.Step("decode") as step, pertoken.Span("sync"):
            pertoken.count("evals")
        print(pertoken.enabled(), pertoken.counts(), step.counts())
        pertoken.set_enabled(True)
        pertoken.count("evals", 3)
        print(pertoken.counts()["evals"], pertoken.counts()["sync_waits"])
        pertoken.reset_counts()
        print(pertoken.counts()["evals"])
    """
    assert program(code) == "False None None\n3 0\n0\n"


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Span("gap"), ValueError, "line must be one of op, comm, read, transfer, alloc"),
        (lambda: Span("op", 7), TypeError, "name must be a str, not 7"),
        (lambda: Span("op", "x", layer=-1), ValueError, "layer must be from 0"),
        (lambda: Span("op")(int), TypeError, "only a function"),
        (lambda: Step("warmup"), ValueError, "phase must be one of prefill, decode, mixed, other"),
        (lambda: Step(1), TypeError, "phase must be a str, not 1"),
        (lambda: Step("decode", lane="main"), TypeError, "lane must be a pertoken.Lane"),
        (lambda: Step("decode", input_tokens=2**32).__enter__(), ValueError, "input_tokens must be from 0"),
        (lambda: Step("decode")(lambda: (yield)), TypeError, "in its loop"),
        (lambda: Lane("toy", role="judge"), ValueError, "role must be one of main, draft"),
        (lambda: Lane(b"toy"), TypeError, "model must be a str, not b"),
        (lambda: pertoken.count("evals", 0.5), TypeError, "amount must be an integer, not 0.5"),
    ],
)
def test_a_bad_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_span_with_its_work_gives_an_op_its_bytes_and_flops():
    product = pertoken.Span("op", "product", bytes=1000, flops=3000)
    with pertoken.profile() as recording, pertoken.Step("decode"):
        with product:
            pass
        product(lambda: None)()
    [op] = recording.report()["phases"]["decode"]["ops"]
    assert (op["count"], op["bytes"], op["flops"]) == (2, 2000, 6000)


def test_a_step_may_end_without_a_block_and_waits_for_its_queue():
    queue = pertoken.Queue("toy device")
    with pertoken.profile() as recording:
        step = pertoken.Step("decode").begin()
        assert queue.ops_wanted()
        submitted = queue.submitted()
        ticks = [time.monotonic_ns() for _ in range(4)]
        step.end()
        step.end()
        with pytest.raises(ValueError, match="bytes must have an amount for each of the 2 ops"):
            queue.report(submitted, ["a", "b"], [1, 3, 3, 4], bytes=[1])
        queue.report(submitted, ["a", "b"], ticks, ns_per_tick=1, calibration=(ticks[0], ticks[0]), bytes=[10, 20])
    ops = recording.report()["phases"]["decode"]["ops"]
    assert [(op["name"], op["device"], op["bytes"]) for op in ops] == [("a", "toy device", 10), ("b", "toy device", 20)]


def test_a_requests_first_token_counts_from_its_arrival():
    with (
        pertoken.profile() as recording,
        pertoken.Request(arrival=time.monotonic() - 5) as request,
        pertoken.Step("prefill", input_tokens=3, output_tokens=1) as step,
    ):
        request.join(step)
        request.add_tokens()
    [lane] = [lane for lane in recording.report()["lanes"] if lane["phases"]]
    assert lane["requests"]["first_token_ns"]["max"] > 4.99e9
    with pytest.raises(ValueError, match=r"earlier reading of time\.monotonic"):
        pertoken.Request(arrival=time.time())
