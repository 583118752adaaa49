//! Writes the table of embedded files that `src/assets.rs` includes.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

/// A dev build leaves larger files, its wasm, uncompressed: gzip would add seconds to every edit.
const DEV_GZIP_LIMIT: usize = 256 * 1024;

/// What players wait for at a join: worth a few seconds of a release build for the last twentieth.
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
        let mut gzip = "None".to_owned();
        if self.release || bytes.len() <= DEV_GZIP_LIMIT {
            let packed = if self.release && JOIN_FILES.contains(&path) { squeeze(bytes)? } else { compress(bytes)? };
            if packed.len() < bytes.len() {
                gzip = format!("Some({})", self.store(&format!("{hash}.gz"), &packed)?);
            }
        }
        let body = format!("Content {{ etag: r#\"W/\"{hash}\"\"#, bytes: {plain}, gzip: {gzip} }}");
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

fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

fn squeeze(bytes: &[u8]) -> Result<Vec<u8>> {
    let options = zopfli::Options { iteration_count: 2_u64.try_into()?, ..Default::default() };
    let mut packed = Vec::new();
    zopfli::compress(options, zopfli::Format::Gzip, bytes, &mut packed)?;
    Ok(packed)
}

/// Tells one version of a file from another. Nothing relies on it against an attacker.
pub fn hash(bytes: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    format!("{:016X}", hasher.finish())
}
