//! Compiles `baton-wasm` with a nested cargo and generates its JavaScript glue.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Result, bail, ensure};
use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";

const SIMULATOR: &str = "simulate";

/// Settings of the outer build that are meant for the machine's own target, or for clippy.
const NOT_INHERITED: [&str; 3] = ["CARGO_BUILD_TARGET", "CLIPPY_ARGS", "RUSTC_WORKSPACE_WRAPPER"];

#[derive(Clone)]
pub struct Module {
    pub glue: String,
    pub wasm: Vec<u8>,
}

pub struct Modules {
    /// What a join fetches, unless it predicts.
    pub library: Module,
    /// The same client with prediction.
    pub predict: Module,
    /// The rules engine and the offline room, fetched on demand.
    pub host: Module,
    pub demo: Module,
    /// The simulator, which no game's page fetches.
    pub test: Module,
}

/// A release build makes small modules. A dev build makes one that has every feature and
/// stands in for them all, so that an edit costs one incremental compile.
pub fn build(root: &Path, out: &Path, release: bool) -> Result<Modules> {
    ensure_target()?;
    let target_dir = target_dir(out);
    let module = |profile: &str, features: &str| {
        // Cargo writes every feature set to one file, so two builds must not interleave.
        fs::create_dir_all(&target_dir)?;
        let turn = fs::File::create(target_dir.join("turn.lock"))?;
        turn.lock()?;
        compile(root, &target_dir, profile, features)?;
        let folder = target_dir.join(TARGET).join(profile);
        bind(&folder.join("baton_wasm.wasm"), &folder.join(features), release)
    };
    if release {
        return Ok(Modules {
            library: module("wasm", "client")?,
            predict: module("wasm", "predict")?,
            host: module("wasm", "host")?,
            demo: module("wasm", "demo")?,
            test: module("wasm", SIMULATOR)?,
        });
    }
    let all = module("wasm-dev", "demo,simulate")?;
    Ok(Modules { library: all.clone(), predict: all.clone(), host: all.clone(), demo: all.clone(), test: all })
}

/// `target/wasm`, which check, clippy, test and release builds share. It cannot be the outer
/// build's own folder, which cargo keeps locked.
fn target_dir(out: &Path) -> PathBuf {
    // OUT_DIR is target/PROFILE/build/PACKAGE/out.
    let in_target = out.ancestors().nth(2).is_some_and(|dir| dir.ends_with("build"));
    let target = out.ancestors().nth(4).filter(|_| in_target);
    target.unwrap_or(out).join("wasm")
}

fn ensure_target() -> Result<()> {
    if has_target()? {
        return Ok(());
    }
    let added = Command::new("rustup").args(["target", "add", TARGET]).status();
    if added.is_ok_and(|status| status.success()) && has_target()? {
        return Ok(());
    }
    bail!(
        "Rust's {TARGET} target is missing. Run `rustup target add {TARGET}`, or without rustup \
         install your system's package for it (Debian: libstd-rust-dev-wasm32), and build again."
    )
}

fn has_target() -> Result<bool> {
    Ok(rustc_path("target-libdir")?.is_dir())
}

fn rustc_path(name: &str) -> Result<PathBuf> {
    let printed = Command::new(env::var("RUSTC")?).args(["--print", name, "--target", TARGET]).output()?;
    Ok(String::from_utf8(printed.stdout)?.trim().into())
}

/// Flags that keep this machine's folders out of the panic locations in what every player downloads.
/// They replace the outer build's flags. The workspace's own files already have relative paths.
fn rustflags() -> Result<String> {
    let home = env::home_dir();
    let cargo = env::var_os("CARGO_HOME").map(PathBuf::from).or(home.as_ref().map(|home| home.join(".cargo")));
    // Of several that fit a path, the last one counts.
    let folders = [(home, "home"), (cargo, "cargo"), (Some(rustc_path("sysroot")?), "rust")];
    let flags = folders
        .into_iter()
        .filter_map(|(folder, name)| Some(format!("--remap-path-prefix={}={name}", folder?.display())));
    Ok(flags.collect::<Vec<_>>().join("\x1f"))
}

fn compile(root: &Path, target_dir: &Path, profile: &str, features: &str) -> Result<()> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(root)
        .args(["build", "--package", "baton-wasm", "--lib", "--target", TARGET])
        .args(["--profile", profile, "--no-default-features", "--features", features])
        .arg("--target-dir")
        .arg(target_dir)
        .env("CARGO_BUILD_BUILD_DIR", target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", rustflags()?)
        .stdout(Stdio::null());
    if features == SIMULATOR {
        // No player downloads it, so it is made fast rather than small. A profile of its own would build every macro again.
        for package in ["baton-internal", "baton-wasm"] {
            cargo.arg("--config").arg(format!("profile.{profile}.package.{package}.opt-level=2"));
        }
    }
    for name in NOT_INHERITED {
        cargo.env_remove(name);
    }
    ensure!(cargo.status()?.success(), "baton-wasm ({features}) did not compile; see the errors above");
    Ok(())
}

/// Runs wasm-bindgen, unless `folder` already holds its output for this very input and the settings below.
fn bind(input: &Path, folder: &Path, release: bool) -> Result<Module> {
    let stamp = folder.join("input-hash");
    let hash =
        crate::embed::hash(&[&fs::read(input)?, include_bytes!("wasm.rs").as_slice(), &[release.into()]].concat());
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&hash) {
        Bindgen::new()
            .input_path(input)
            .web(true)?
            .out_name("module")
            .typescript(true)
            .omit_default_module_path(true)
            .remove_name_section(release)
            .remove_producers_section(true)
            .generate(folder)?;
        fs::write(&stamp, hash)?;
    }
    Ok(Module { glue: fs::read_to_string(folder.join("module.js"))?, wasm: fs::read(folder.join("module_bg.wasm"))? })
}
