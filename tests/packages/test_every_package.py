"""What works alike from each package."""

import re
import shlex
import sys

import pytest

from devkit import vulkan
from devkit.paths import ROOT, cache_dir
from devkit.shell import Unavailable, excuse
from support.command import Program, run, variables_in
from support.devices import compile_c, only_phase, op_counts, with_pertoken
from support.profiling import losses, profile

ENGINE = ROOT / "examples/instruments/engine.c"
CONSUMER = f"""
cmake_minimum_required(VERSION 3.25)
project(engine C)
find_package(pertoken 0.1 REQUIRED)
foreach(library pertoken pertoken_static)
    add_executable(with_${{library}} {ENGINE})
    target_link_libraries(with_${{library}} pertoken::${{library}})
endforeach()
"""


@pytest.fixture
def pertoken(package, tmp_path) -> Program:
    return Program(package.command, tmp_path)


def test_it_profiles_llama_cpp_and_reports(pertoken, four_tokens):
    _, report = profile(pertoken, *four_tokens)
    decode = report["phases"]["decode"]
    assert (report["phases"]["prefill"]["steps"], decode["timed_steps"], losses(report)) == (1, 3, {})
    assert "MUL_MAT" in op_counts(decode)
    assert re.search(r"decode +3 steps", pertoken("report", "run.ptk", check=True).stdout)


def test_it_attaches_its_own_copy_of_every_probe(package, pertoken):
    variables = variables_in(pertoken("env"))
    probes = package.prefix / "lib/pertoken"
    assert variables["LD_PRELOAD"] == f"{probes}/libpertoken-ggml.so:{probes}/libpertoken-mlx.so"
    assert variables["PYTHONPATH"].split(":")[0] == f"{probes}/python"
    assert variables["OPENCL_LAYERS"] == f"{probes}/libpertoken-opencl.so"
    assert variables["CUDA_INJECTION64_PATH"] == f"{probes}/libpertoken-cuda.so"
    assert variables["NVTX_INJECTION64_PATH"] == f"{probes}/libpertoken-nvtx.so"
    assert variables["VK_ADD_LAYER_PATH"] == f"{probes}/vulkan/explicit_layer.d"


def test_its_python_probe_loads_its_native_module(pertoken):
    code = "import _pertoken._engines.loops as loops; print(loops._native.enabled())"
    assert pertoken("run", "--no-record", "--", sys.executable, "-c", code, check=True).stdout == "True\n"


def test_no_binary_searches_an_absolute_path(package):
    binaries = [
        package.prefix / "bin/pertoken",
        *package.prefix.glob("lib/**/*.so.*"),
        *package.prefix.glob("**/pertoken/*.so"),
    ]
    paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", run(["readelf", "-d", *binaries], check=True).stdout)
    assert "$ORIGIN/.." in paths
    assert [path for path in ":".join(paths).split(":") if not path.startswith("$ORIGIN")] == []


def test_the_vulkan_loader_finds_its_layer(pertoken, build_dir):
    workload = build_dir / "tests/e2e/vulkan/vulkan_workload"
    if not workload.is_file():
        pytest.skip("the Vulkan loader or glslangValidator was missing when this was built")
    try:
        _, report = profile(pertoken, workload, "plain", env=vulkan.lavapipe())
    except Unavailable as reason:
        pytest.skip(excuse(reason))
    [device] = report["devices"]
    assert "llvmpipe" in device["name"]
    assert device["ops"] >= 12


def test_the_opencl_loader_finds_its_layer(package, pertoken, tmp_path):
    scenes = compile_c("opencl_scenes.c", tmp_path / "scenes", "-lOpenCL", *with_pertoken(package.prefix))
    pocl = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_CACHE_DIR": cache_dir() / "pocl"}
    _, report = profile(pertoken, scenes, "tokens", env=pocl)
    assert op_counts(only_phase(report)).items() >= {"once": 6, "twice": 6}.items()


def check_engine(pertoken, engine) -> None:
    _, report = profile(pertoken, engine)
    assert report["phases"]["decode"]["counts"]["dispatches"] == 2 * 28


def test_cmake_finds_both_libraries(package, pertoken, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER)
    run(["cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={package.prefix}"], cwd=tmp_path, check=True)
    assert f"pertoken_DIR:PATH={package.prefix}/" in (tmp_path / "build/CMakeCache.txt").read_text()
    run(["cmake", "--build", "build"], cwd=tmp_path, check=True)
    check_engine(pertoken, tmp_path / "build/with_pertoken")
    check_engine(pertoken, tmp_path / "build/with_pertoken_static")


def test_pkg_config_finds_the_shared_library(package, pertoken, tmp_path):
    env = {"PKG_CONFIG_LIBDIR": package.prefix / "lib/pkgconfig"}
    flags = shlex.split(run(["pkg-config", "--cflags", "--libs", "pertoken"], env=env, check=True).stdout)
    run(["cc", ENGINE, *flags, f"-Wl,-rpath,{package.prefix}/lib", "-o", tmp_path / "engine"], check=True)
    assert "[libpertoken.so.1]" in run(["readelf", "-d", tmp_path / "engine"], check=True).stdout
    check_engine(pertoken, tmp_path / "engine")


def test_it_has_the_man_page_and_the_completions(package):
    assert "each token's time" in run(["man", "-M", package.share / "man", "pertoken"], check=True).stdout
    for pattern in (
        "bash-completion/completions/pertoken",
        "zsh/*/_pertoken",
        "fish/vendor_completions.d/pertoken.fish",
    ):
        [script] = package.share.glob(pattern)
        assert "max-regression" in script.read_text()
