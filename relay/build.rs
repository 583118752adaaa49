//! Builds the browser client and embeds it with the rest of `web/`, so that Rust is all a user needs.
//!
//! `BATON_WASM=release` or `dev` overrides the choice that follows from cargo's profile.

#[path = "build/embed.rs"]
mod embed;
#[path = "build/link.rs"]
mod link;
#[path = "build/sources.rs"]
mod sources;
#[path = "build/wasm.rs"]
mod wasm;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use embed::Table;

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Could not build Baton's browser client: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let root = sources::locate(Path::new(&env::var("CARGO_MANIFEST_DIR")?), &out)?;
    println!("cargo::rustc-env=WEB_SOURCES={}", root.join("web").display());
    println!("cargo::rerun-if-env-changed=BATON_WASM");
    let release = match env::var("BATON_WASM").or(env::var("PROFILE"))?.as_str() {
        "release" => true,
        "dev" | "debug" => false,
        other => bail!("BATON_WASM is `{other}`; use `release` or `dev`"),
    };
    let modules = wasm::build(&root, &out, release)?;
    let lib = root.join("web/lib");
    let bundle = |entry: &str, glue: &str| {
        let linked = link::link(&lib, entry, glue).context("web/lib")?;
        if release { link::minify(&linked) } else { Ok(linked) }
    };

    let mut table = Table::new(&out, release)?;
    for (name, module) in [
        ("baton", &modules.library),
        ("baton-predict", &modules.predict),
        ("baton-host", &modules.host),
        ("baton-test", &modules.test),
    ] {
        table.add(&format!("/{name}.js"), bundle(&format!("{name}.js"), &module.glue)?.as_bytes())?;
        table.add(&format!("/{name}.wasm"), &module.wasm)?;
    }
    for script in ["baton-link.js", "baton-match.js", "baton-rules.js", "baton-webtransport.js"] {
        table.add(&format!("/{script}"), bundle(script, "")?.as_bytes())?;
    }
    table.add("/baton.d.ts", &fs::read(lib.join("types.d.ts"))?)?;
    let test_types = fs::read_to_string(lib.join("test-types.d.ts"))?.replace("./types.js", "./baton.js");
    table.add("/baton-test.d.ts", test_types.as_bytes())?;
    table.add("/demo/baton-demo.js", modules.demo.glue.as_bytes())?;
    table.add("/demo/baton-demo.wasm", &modules.demo.wasm)?;
    table.add_folder("", &root.join("web"), &[lib.clone(), root.join("web/templates")])?;
    table.write()?;

    fs::write(out.join("sandbox.js"), bundle("sandbox.js", "")?)?;
    Ok(())
}
