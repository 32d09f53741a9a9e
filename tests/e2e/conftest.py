"""Fixtures for the end-to-end tests. Engines and models are installed on first use; what cannot be had is a skip,
or in CI a failure."""

import contextlib
import functools
import os
import signal
from pathlib import Path

import pytest

from devkit import engines, models, paths, vulkan
from devkit.llama_source import Variant
from devkit.shell import Unavailable, excuse
from support.command import Program, run
from support.devices import with_pertoken
from support.pins import PINS
from support.production import Machine, build_scripted_engine
from support.server import LlamaServer
from support.whisper import Whisper, write_tone


@pytest.fixture(scope="session", autouse=True)
def default_signals():
    """A shell's background job ignores some signals, and every program that a test interrupts would inherit that."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            # Still harmless here, but a program that is started gets the default.
            signal.signal(number, lambda *_: None)


# What `./dev test` leaves to `./dev test all`: tests that take long, or need more than the current engines.
EXTRA_FILES = {
    *("cuda", "export", "html", "input_limits", "killed_recorder", "library", "nvtx", "opencl", "prometheus"),
    *("released_library", "rust_and_elixir", "stress", "vulkan", "vulkan_llama", "dev_tidy", "experiments"),
}
EXTRA_FIXTURES = {"llama_cpp_python", "whisper", "lavapipe"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        build = item.callspec.params.get("build") if hasattr(item, "callspec") else None
        is_extra = item.path.stem.removeprefix("test_") in EXTRA_FILES or EXTRA_FIXTURES & set(item.fixturenames)
        if is_extra or build in engines.OLD_BUILDS[1:]:
            item.add_marker(pytest.mark.extra)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    try:
        return (yield)
    except Unavailable as reason:
        pytest.skip(excuse(reason))


# An engine can turn out to be missing in a test's body as well as in its fixtures.
pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return Path(os.environ.get("PERTOKEN_BUILD_DIR") or paths.build_dir("dev")).resolve()


@pytest.fixture
def pertoken(build_dir, tmp_path) -> Program:
    path = build_dir / "bin/pertoken"
    if not path.is_file():
        pytest.fail(f"{path} is missing: run ./dev build")
    return Program(path, tmp_path)


@pytest.fixture(scope="session")
def model():
    """`model("small", "--layers", 2)` is the path of a GGUF with random weights."""
    return lambda preset, *flags: models.generated(preset, *map(str, flags))


@pytest.fixture(scope="module", autouse=True)
def whole_llama_output(request, tmp_path_factory):
    """llama.cpp from 9222 on prints from a thread that it does not wait for at exit, so on a busy machine it loses
    the end of its output, with or without pertoken. A preloaded library waits for that thread."""
    with pytest.MonkeyPatch.context() as patch:
        if any(item.module is request.module and "llama" in item.fixturenames for item in request.session.items):
            library = tmp_path_factory.getbasetemp() / "drain_llama_log.so"
            if not library.exists():
                run(
                    ["cc", "-shared", "-fPIC", Path(__file__).parent / "programs/drain_llama_log.c", "-o", library],
                    check=True,
                )
            patch.setenv("LD_PRELOAD", str(library), prepend=":")
        yield


@pytest.fixture(scope="session")
def llama():
    """`llama(6191)` is that build, `llama()` the current one, and `llama(SYMBOLIC)` a variant of that."""

    @functools.cache
    def get(build=engines.CURRENT) -> engines.Llama:
        return engines.llama_variant(build) if isinstance(build, Variant) else engines.llama(build)

    return get


@pytest.fixture(scope="session")
def lavapipe() -> dict[str, str]:
    """The environment in which a program's only Vulkan device is Mesa's software one."""
    return vulkan.lavapipe()


@pytest.fixture(scope="session", params=["prebuilt", "newest_binding"])
def llama_cpp_python(request) -> Path:
    """An interpreter that can import llama_cpp."""
    if request.param == "prebuilt":
        return engines.prebuilt_llama_cpp_python()
    if folder := engines.instead("PYTHON"):
        return folder / "python"
    pytest.skip("the newest llama-cpp-python takes minutes to compile: ./dev newest llama-cpp-python tests it")


@pytest.fixture(scope="session")
def whisper(tmp_path_factory) -> Whisper:
    return Whisper(engines.whisper(), models.whisper_tiny(), write_tone(tmp_path_factory.mktemp("audio") / "tone.wav"))


@pytest.fixture
def llama_server(llama, tmp_path):
    """`llama_server(model_path, *flags, prefix=[...])` is a healthy server, killed when the test ends."""
    started = []

    def start(model_path, *flags, prefix=(), build=engines.CURRENT, env=None) -> LlamaServer:
        server = LlamaServer([*prefix, llama(build).tool("llama-server"), "-m", model_path, *flags], tmp_path, env)
        started.append(server)
        server.wait_until_healthy()
        return server

    yield start
    for server in started:
        server.kill()


@pytest.fixture(scope="session")
def scripted_engine(build_dir, tmp_path_factory) -> Path:
    return build_scripted_engine(build_dir, tmp_path_factory.mktemp("scripted"))


@pytest.fixture(scope="session")
def paced_engine(build_dir, tmp_path_factory):
    program = tmp_path_factory.mktemp("paced") / "paced"
    source = paths.ROOT / "tests/e2e/programs/paced_engine.c"
    run(["cc", source, "-o", program, *with_pertoken(build_dir)], check=True)
    return program


@pytest.fixture(scope="session")
def released_program(build_dir, tmp_path_factory):
    """`released_program("0.1", "engine.c", frozen)`, linked to today's library. Frozen, it has its own C header."""

    @functools.cache
    def build(release: str, source: str, frozen: bool) -> Path:
        folder = tmp_path_factory.mktemp("released")
        own = [f"-I{PINS / release}/include"] if frozen else []
        compiler = ["gcc", "-std=c99"] if source.endswith(".c") else ["g++", "-std=c++20"]
        flags = ["-Wall", "-Wextra", "-Werror", "-pthread", *own, *with_pertoken(build_dir)]
        run([*compiler, PINS / release / source, "-o", folder / "engine", *flags], check=True)
        return folder / "engine"

    return build


@pytest.fixture
def machine(pertoken, scripted_engine, tmp_path):
    """Starts engines and sidecars that see each other and no others."""
    with contextlib.closing(Machine(pertoken.path, scripted_engine, tmp_path)) as made:
        yield made


@pytest.fixture(scope="session")
def german(tmp_path_factory) -> dict:
    """The environment of a locale with a decimal comma."""
    folder = tmp_path_factory.mktemp("locales")
    run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"], check=True)
    return {"LOCPATH": folder, "LC_ALL": "de_DE"}


@pytest.fixture
def small_tmpfs(tmp_path):
    """`small_tmpfs("64k")` goes before a command, for which the folder "shm" is then a tmpfs of that size."""
    alone = ["unshare", "--map-root-user", "--mount"]
    (tmp_path / "shm").mkdir()
    if run([*alone, "mount", "-t", "tmpfs", "tmpfs", tmp_path / "shm"]).returncode != 0:
        pytest.skip("this system lets no user mount a tmpfs of their own")
    return lambda size: [*alone, "sh", "-c", f'mount -t tmpfs -o size={size} tmpfs shm && exec "$@"', "sh"]
