//! Has the C++ compiler check every declaration against the headers: values, sizes, offsets and types.

use std::io::Write;
use std::process::{Command, Output, Stdio};

pub trait CType {
    fn name() -> String;
}

c_types!(bool => "bool", std::ffi::c_char => "char", f64 => "double", usize => "size_t");
c_types!(std::ffi::c_void => "void");
c_types!(i32 => "int32_t", u32 => "uint32_t", i64 => "int64_t", u64 => "uint64_t");

impl<T: CType> CType for *const T {
    fn name() -> String {
        format!("{} const*", T::name())
    }
}

impl<T: CType> CType for *mut T {
    fn name() -> String {
        format!("{}*", T::name())
    }
}

impl<T: CType, const N: usize> CType for [T; N] {
    fn name() -> String {
        format!("{}[{N}]", T::name())
    }
}

pub fn signature(name: &str, result: &[String], arguments: &[String]) -> String {
    let result = result.first().map_or("void", String::as_str);
    format!("same_call({name}, static_cast<{result} (*)({})>(nullptr))", arguments.join(", "))
}

/// An enum of the headers is a `u32` here.
const PRELUDE: &str = "
#include <pertoken/metal.h>
#include <type_traits>
template <class C, class Rust>
constexpr bool same = std::is_same_v<C, Rust>;
template <class C> requires std::is_enum_v<C>
constexpr bool same<C, uint32_t> = sizeof(C) == sizeof(uint32_t);
template <class C, class... Cs, class Rust, class... Rusts>
constexpr bool same_call(C (*)(Cs...), Rust (*)(Rusts...)) { return same<C, Rust> && (same<Cs, Rusts> && ...); }
";

fn compile(claims: &[String]) -> Output {
    let mut words = env!("PERTOKEN_CXX").split(' ');
    let mut compiler = Command::new(words.next().unwrap())
        .args(words)
        .args([
            "-std=c++20",
            "-fsyntax-only",
            "-xc++",
            "-",
            concat!("-I", env!("CARGO_MANIFEST_DIR"), "/native/include"),
        ])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let assertions: Vec<_> = claims.iter().map(|claim| format!("static_assert({claim}, {claim:?});\n")).collect();
    compiler.stdin.take().unwrap().write_all((PRELUDE.to_owned() + &assertions.concat()).as_bytes()).unwrap();
    compiler.wait_with_output().unwrap()
}

#[test]
fn the_headers_agree_with_every_declaration() {
    let switch = vec![format!("same<decltype(pertoken_detail_enabled), {}>", i32::name())];
    let calls = [super::function_claims(), super::metal::function_claims()].concat();
    let output = compile(&[super::constant_claims(), super::struct_claims(), calls, switch].concat());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_wrong_declaration_is_noticed() {
    let output = compile(&[signature("pertoken_count", &[], &[u32::name(), u32::name()])]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("same_call(pertoken_count"));
    assert!(!output.status.success());
}
