//! Writes the table of embedded files that `src/assets.rs` includes.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use brotli::enc::BrotliEncoderParams;
use flate2::Compression;
use flate2::read::GzEncoder;

/// A dev build leaves larger files, its wasm, uncompressed: that would add seconds to every edit.
const DEV_PACKING_LIMIT: usize = 256 * 1024;

/// What players wait for at a join: worth a few seconds of a release build for the last few kilobytes.
const JOIN_FILES: [&str; 4] = ["/baton.js", "/baton.wasm", "/baton-predict.js", "/baton-predict.wasm"];

pub struct Table {
    out: PathBuf,
    release: bool,
    /// URL path to content hash.
    paths: BTreeMap<String, String>,
    /// Content hash to the Rust that embeds it. Equal files are stored once.
    bodies: BTreeMap<String, String>,
}

impl Table {
    pub fn new(out: &Path, release: bool) -> Result<Self> {
        let files = out.join("assets");
        if files.exists() {
            fs::remove_dir_all(&files)?;
        }
        fs::create_dir(files)?;
        Ok(Self { out: out.to_owned(), release, paths: BTreeMap::new(), bodies: BTreeMap::new() })
    }

    pub fn add(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        let hash = hash(bytes);
        self.paths.insert(path.to_owned(), hash.clone());
        if self.bodies.contains_key(&hash) {
            return Ok(());
        }
        let plain = self.store(&hash, bytes)?;
        let mut packed = String::new();
        if self.release || bytes.len() <= DEV_PACKING_LIMIT {
            let thorough = self.release && JOIN_FILES.contains(&path);
            let mut smallest = bytes.len();
            for (coding, body) in [("gzip", gzip(bytes, thorough)?), ("br", brotli(bytes, thorough)?)] {
                if body.len() < smallest {
                    smallest = body.len();
                    packed = format!("({coding:?}, {}), {packed}", self.store(&format!("{hash}.{coding}"), &body)?);
                }
            }
        }
        let body = format!("Content {{ etag: r#\"W/\"{hash}\"\"#, bytes: {plain}, packed: &[{packed}] }}");
        self.bodies.insert(hash, body);
        Ok(())
    }

    /// Adds every file under `folder`, apart from hidden ones, installed packages and `except`.
    pub fn add_folder(&mut self, prefix: &str, folder: &Path, except: &[PathBuf]) -> Result<()> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (file, name) = (entry.path(), entry.file_name());
            let name = name.to_string_lossy();
            if name.starts_with('.') || name == "node_modules" || except.contains(&file) {
                continue;
            }
            let path = format!("{prefix}/{name}");
            if file.is_dir() {
                self.add_folder(&path, &file, except)?;
            } else {
                self.add(&path, &fs::read(file)?)?;
            }
        }
        Ok(())
    }

    pub fn write(self) -> Result<()> {
        let mut code = Vec::new();
        for (hash, body) in &self.bodies {
            writeln!(code, "static CONTENT_{hash}: Content = {body};")?;
        }
        writeln!(code, "static FILES: &[(&str, &Content)] = &[")?;
        for (path, hash) in &self.paths {
            writeln!(code, "    ({path:?}, &CONTENT_{hash}),")?;
        }
        writeln!(code, "];")?;
        Ok(fs::write(self.out.join("assets.rs"), code)?)
    }

    fn store(&self, name: &str, bytes: &[u8]) -> Result<String> {
        fs::write(self.out.join("assets").join(name), bytes)?;
        Ok(format!("include_bytes!(\"assets/{name}\")"))
    }
}

fn gzip(bytes: &[u8], thorough: bool) -> Result<Vec<u8>> {
    let mut packed = Vec::new();
    if thorough {
        let options = zopfli::Options { iteration_count: 2_u64.try_into()?, ..Default::default() };
        zopfli::compress(options, zopfli::Format::Gzip, bytes, &mut packed)?;
    } else {
        GzEncoder::new(bytes, Compression::best()).read_to_end(&mut packed)?;
    }
    Ok(packed)
}

fn brotli(mut bytes: &[u8], thorough: bool) -> Result<Vec<u8>> {
    let options = BrotliEncoderParams { quality: if thorough { 11 } else { 5 }, ..Default::default() };
    let mut packed = Vec::new();
    brotli::BrotliCompress(&mut bytes, &mut packed, &options)?;
    Ok(packed)
}

/// Tells one version of a file from another. Nothing relies on it against an attacker.
pub fn hash(bytes: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    format!("{:016X}", hasher.finish())
}
