"""The Rust crate's Metal timer, linked for arm64 macOS."""

import lief
import pytest

from devkit import bindings, conda, macos
from devkit.shell import Unavailable, excuse
from support.command import run

TARGET = "aarch64-apple-darwin"
# Each crate for Metal gives a pointer to a type of its own, and one of them a mutable one.
MAIN = """
use pertoken::{Line, MetalTimer, Site};

enum Opaque {}

fn main() {
    let (mutable, constant): (*mut Opaque, *const u8) = std::hint::black_box((std::ptr::null_mut(), std::ptr::null()));
    let mut buffer = unsafe { MetalTimer::new(mutable, "main") }.begin();
    let op = Site::new(Line::Op, "matmul");
    unsafe { (buffer.encoder(constant, &op), buffer.attach(mutable, &op)) };
    buffer.will_commit();
    std::thread::spawn(move || println!("{:?}", unsafe { buffer.finish(std::ptr::null::<u8>()) }));
}
"""


def test_a_program_with_the_metal_timer_links(tmp_path):
    try:
        rust = conda.environment("rust-for-macos", "rust=1.96", f"rust-std-{TARGET}=1.96")
    except Unavailable as reason:
        pytest.skip(excuse(reason))
    root = macos.system_root()
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.rs").write_text(MAIN)
    dependency = f'pertoken = {{ path = "{bindings.RUST}", features = ["metal"] }}'
    (tmp_path / "Cargo.toml").write_text(
        f'package = {{ name = "engine", edition = "2021" }}\ndependencies.{dependency}'
    )
    system = ["--target=arm64-apple-macos13.3", f"-isysroot{root}"]
    env = bindings.rust_env() | {
        "RUSTC": rust / "bin/rustc",
        "CARGO_TARGET_DIR": tmp_path / "target",
        "SDKROOT": root,
        "CXX": "ccache clang++-22",
        "CXXFLAGS": " ".join([*system, "-nostdinc++", f"-isystem{root}/usr/include/c++/v1"]),
        "AR": "llvm-ar-22",
        "RUSTFLAGS": " ".join(["-Clinker=clang-22", *(f"-Clink-arg={each}" for each in (*system, "-fuse-ld=lld"))]),
    }
    run([rust / "bin/cargo", "build", "--offline", "--target", TARGET], cwd=tmp_path, env=env, timeout=800, check=True)
    program = lief.parse(tmp_path / f"target/{TARGET}/debug/engine")
    assert {"_MTLCommonCounterSetTimestamp", "_sel_registerName"} <= {each.name for each in program.imported_symbols}
