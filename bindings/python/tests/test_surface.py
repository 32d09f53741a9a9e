"""What is public stays. A change to PUBLIC may only add."""

import inspect
import re
from pathlib import Path

import pertoken

PUBLIC = """\
BufferProfile(names, ticks, *, ns_per_tick=0, busy_ns=0, valid_bits=64)
  .busy_ns
  .gap_ns
  .invalid_pairs
  .op_ns
  .rows
Counter(name, *, help='', unit='', labels=None)
  .inc(amount=1)
  .reset()
  .value
Error
Gauge(name, *, help='', unit='', labels=None)
  .add(amount)
  .set(value)
  .value
Histogram(name, *, help='', unit='', labels=None, bounds=())
  .quantile(q)
  .record(value)
  .time()
Lane(model, *, role='main')
  .set(setting, value)
  .set_group(group, rank)
Queue(device, name='')
  .ops_wanted()
  .report(submitted, names, ticks, *, ns_per_tick=0, busy_ns=0, valid_bits=64, calibration=(0, 0), bytes=None, flops=None)
  .submitted()
ReadTracker(name, layers, kinds=('gate', 'up', 'down'))
  .ticket(layer, kind, source, size, *, item=None)
  .total(*, layer=None, kind=None, source=None)
  .use(layer, kind, item, *, hit)
Recording(path, *, step_on=None)
  .html()
  .ops()
  .path
  .report(*, by='op')
  .requests()
  .steps()
  .text(*, by='op', top=None)
Request(*, lane=None, arrival=None)
  .add_tokens(tokens=1)
  .end(ending=None)
  .join(step)
  .preempt()
  .set_prompt(*, cached, processed, repeated=0)
  .set_slot(slot)
Snapshot()
  .find(name, labels=None)
  .to_dict()
  .to_prometheus()
Span(line, name=None, *, layer=None, bytes=0, flops=0)
Step(phase, *, input_tokens=None, output_tokens=None, lane=None)
  .begin()
  .counts()
  .end()
  .join()
  .set_tokens(*, input_tokens=None, output_tokens=None)
Ticket()
  .begin()
  .done()
  .failed()
  .finish(read_bytes)
  .measure(read)
  .wait(timeout=None)
count(name, amount=1)
counts()
enabled()
instrument(model)
profile(path=None)
record_decision(pass_, subject, choice, score=None)
reset_counts()
set_enabled(enabled)
share()
"""  # noqa: E501


def parameters(function) -> str:
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for name, each in signature.parameters.items() if name != "self"]
    return str(inspect.Signature(bare))


def surface():
    for name in pertoken.__all__:
        thing = getattr(pertoken, name)
        if thing is pertoken.Error:
            yield name
        else:
            yield name + parameters(thing)
        if inspect.isclass(thing) and thing is not pertoken.Error:
            for member in sorted({*dir(thing), *getattr(thing, "__annotations__", ())}):
                if not member.startswith("_"):
                    value = getattr(thing, member, None)
                    yield f"  .{member}{parameters(value) if callable(value) else ''}"


def test_the_public_names_and_their_parameters_are_these():
    assert list(surface()) == PUBLIC.splitlines()
    assert sorted(name for name in dir(pertoken) if not name.startswith("_")) == pertoken.__all__


def test_the_stub_has_the_names_of_the_extension():
    stub = Path(pertoken.__file__).with_name("_native.pyi").read_text()
    declared = re.findall(r"^(?:def |class )?([a-zA-Z]\w*)[(:]", stub, re.MULTILINE)
    assert sorted(declared) == [name for name in dir(pertoken._native) if not name.startswith("_")]


def test_importing_it_imports_no_other_package(program):
    code = """
        import sys
        before = set(sys.modules)
        import pertoken
        print({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    assert program(code) == "{'pertoken'}\n"
