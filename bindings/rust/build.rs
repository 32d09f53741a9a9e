//! Compiles the runtime into a static library. It honours `CXX`, `CXXFLAGS` and `AR`, also with the target as a suffix.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::{env, fs, thread};

const FOLDERS: [&str; 2] = ["src/core", "src/runtime"];
const METAL: [&str; 2] = ["src/probes/metal/command_buffers.cpp", "src/probes/metal/sampler.cpp"];
const FLAGS: &str = "flags/cxx.txt";

fn from_cargo(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

/// The words of the variable `name` for this target, or else those of `otherwise`.
fn setting(name: &str, otherwise: &str) -> Vec<String> {
    let for_target = format!("{name}_{}", from_cargo("TARGET").replace('-', "_"));
    let value = [for_target.as_str(), name].into_iter().find_map(|variable| {
        println!("cargo:rerun-if-env-changed={variable}");
        env::var(variable).ok().filter(|value| !value.trim().is_empty())
    });
    value.as_deref().unwrap_or(otherwise).split_whitespace().map(String::from).collect()
}

fn command(words: &[String], root: &Path) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(root);
    command
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let advice = "It needs a C++20 compiler and ar: install g++, or set CXX and AR.";
    let output = command.output().map_err(|error| format!("{program}: {error}. {advice}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!("{command:?} failed. {advice}\n{}", String::from_utf8_lossy(&output.stderr)))
}

/// Relative to `root`, so that ccache serves one checkout from another.
fn sources(root: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut folders = Vec::from(FOLDERS.map(PathBuf::from));
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let path = folder.join(entry?.file_name());
            if root.join(&path).is_dir() { &mut folders } else { &mut found }.push(path);
        }
    }
    found.retain(|path| path.extension().is_some_and(|extension| extension == "cpp"));
    found.sort();
    Ok(found)
}

fn compile(compiler: &[String], root: &Path, sources: &[PathBuf], objects: &[PathBuf]) -> Result<(), String> {
    let waiting = Mutex::new(sources.iter().zip(objects));
    let next = || waiting.lock().expect("no worker panics").next();
    let work = || {
        std::iter::from_fn(next)
            .try_for_each(|(source, object)| run(command(compiler, root).arg("-c").arg(source).arg("-o").arg(object)))
    };
    thread::scope(|scope| {
        let jobs = from_cargo("NUM_JOBS").parse().unwrap_or(1);
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
    })
}

fn build() -> Result<(), String> {
    let root = Path::new(&from_cargo("CARGO_MANIFEST_DIR")).join("native");
    let out = PathBuf::from(from_cargo("OUT_DIR"));
    let missing =
        |error| format!("{}: {error}. In a checkout, it must hold symbolic links to the sources.", root.display());
    let mut sources = sources(&root).map_err(missing)?;
    let flags = fs::read_to_string(root.join(FLAGS)).map_err(missing)?;
    for input in FOLDERS.iter().chain(&["include", "src/probes/metal", FLAGS]) {
        println!("cargo:rerun-if-changed={}", root.join(input).display());
    }

    let mut compiler = setting("CXX", "c++");
    // For the test that checks the declarations against the headers.
    println!("cargo:rustc-env=PERTOKEN_CXX={}", compiler.join(" "));
    compiler.extend(flags.lines().filter(|line| line.starts_with('-')).map(String::from));
    compiler.push(format!("-DPERTOKEN_VERSION=\"{}\"", from_cargo("CARGO_PKG_VERSION")));
    // Unoptimised, the runtime would call into the C++ library, which is not linked.
    compiler.extend(setting("CXXFLAGS", "").into_iter().filter(|flag| !matches!(flag.as_str(), "-O0" | "-Og")));
    let is_apples = from_cargo("CARGO_CFG_TARGET_VENDOR") == "apple";
    if is_apples {
        // Its headers call into it where a check fails.
        println!("cargo:rustc-link-lib=c++");
    }
    if is_apples && env::var_os("CARGO_FEATURE_METAL").is_some() {
        sources.extend(METAL.map(PathBuf::from));
        compiler.push("-Isrc/probes".into());
        for library in ["objc", "framework=Metal"] {
            println!("cargo:rustc-link-lib={library}");
        }
    }
    let objects: Vec<_> =
        sources.iter().map(|path| out.join(path.to_string_lossy().replace('/', "-") + ".o")).collect();
    compile(&compiler, &root, &sources, &objects)?;

    // ar only adds, and would keep the object of a source that is gone.
    let library = out.join("libpertoken.a");
    let _ = fs::remove_file(&library);
    run(command(&setting("AR", "ar"), &root).arg("crs").arg(&library).args(&objects))?;
    println!("cargo:rustc-link-search=native={}", out.display());
    println!("cargo:rustc-link-lib=static=pertoken");
    // A package has no manual, whose examples are tested in a checkout.
    println!("cargo:rustc-check-cfg=cfg(manual)");
    if root.join("src").is_symlink() {
        println!("cargo:rustc-cfg=manual");
    }
    // A dependent's build script gets this as DEP_PERTOKEN_INCLUDE, for C or C++ of its own.
    println!("cargo:include={}", root.join("include").display());
    Ok(())
}

fn main() -> ExitCode {
    let Err(reason) = build() else { return ExitCode::SUCCESS };
    eprintln!("pertoken could not build its runtime: {reason}");
    ExitCode::FAILURE
}
