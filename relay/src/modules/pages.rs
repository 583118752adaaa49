//! A page's scripts as a browser can run them. An import that a browser can follow by itself is left as it is, and a
//! JavaScript file that has no other kind is served from the disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use tracing::warn;

use super::emit::{self, Link};
use super::form::{Form, escape};
use super::outline::{Import, Kind};
use super::project::{Project, Target, refusal};
use super::source::{Fault, Source, is_in_package};
use super::stamps::Stamps;
use super::text::Language;
use crate::lock;

/// A file takes some twenty times its size while it is parsed. A larger one is a bundle, and is served as it is.
const FILE_BYTES: u64 = 4 << 20;

/// Past this, all that has been kept is forgotten.
const KEPT_BYTES: usize = 32 << 20;
/// About what it takes to keep a path.
const PATH_BYTES: usize = 256;

#[derive(Clone, Default)]
pub(crate) enum Body {
    #[default]
    OnDisk,
    Code(Bytes),
    /// It has a mistake, and no browser could run it as it is.
    Broken,
}

#[derive(Default)]
pub(crate) struct PageScript {
    pub body: Body,
    pub source_map: Option<String>,
    /// Why it will not run, if that is certain.
    pub mistake: Option<String>,
    /// Why it will not run, unless a page has an import map that names the package.
    pub missing_package: Option<String>,
    /// The author's own files that it imports, by their paths in the served folder.
    pub imports: Vec<(PathBuf, Form)>,
    pub inputs: Stamps,
}

#[derive(Default)]
struct Kept {
    scripts: HashMap<(PathBuf, PathBuf, Form), Arc<PageScript>>,
    bytes: usize,
}

/// Makes each script once, and again when a file that it was made from has changed.
#[derive(Default)]
pub(crate) struct PageScripts(Mutex<Kept>);

impl PageScripts {
    /// The query that asks for a script's source map.
    pub const MAP_QUERY: &str = "baton-map";

    /// The file at the path `name` in the folder `root`, whose own path has no links in it. It reads the disk.
    pub fn get(&self, root: &Path, name: &Path, form: &Form) -> Arc<PageScript> {
        let (root, own_name) = (dunce::simplified(root), address_of(name.file_name().unwrap_or_default().as_ref()));
        if let Form::Exports(names) = form {
            let code = emit::exports(&format!("./{own_name}{}", Form::Loader.query()), names);
            let imports = vec![(name.to_owned(), Form::Loader)];
            return Arc::new(PageScript { body: Body::Code(code.into()), imports, ..PageScript::default() });
        }
        // It is held throughout, so that requests for scripts can take no more than one core from the rooms.
        let mut kept = lock(&self.0);
        let key = (root.to_owned(), name.to_owned(), form.clone());
        if let Some(script) = kept.scripts.get(&key).filter(|script| script.inputs.are_current()) {
            return script.clone();
        }
        let mut inputs = Stamps::default();
        inputs.note(&root.join(name));
        let made = Project::open(root, FILE_BYTES, &mut inputs, |project| {
            Maker { project, root, name, script: PageScript::default() }.make(form, &own_name)
        });
        let script = made.inspect_err(|error| warn!(file = ?name, error, "cannot read a script")).unwrap_or_default();
        let script = Arc::new(PageScript { inputs, ..script });
        let code = if let Body::Code(code) = &script.body { code.len() } else { 0 };
        kept.bytes += code + script.source_map.as_ref().map_or(0, String::len) + script.inputs.count() * PATH_BYTES;
        if kept.bytes > KEPT_BYTES {
            *kept = Kept::default();
        }
        kept.scripts.insert(key, script.clone());
        script
    }
}

struct Maker<'a, 'b> {
    project: &'a mut Project<'b>,
    root: &'a Path,
    name: &'a Path,
    script: PageScript,
}

impl Maker<'_, '_> {
    fn make(mut self, form: &Form, own_name: &str) -> PageScript {
        let Ok(file) = dunce::canonicalize(self.root.join(self.name)) else { return self.script };
        let is_plain = Language::of(&file) == Some(Language::JavaScript) && *form == Form::Module;
        let source = match self.project.source(&file) {
            Ok(source) => source,
            // A `.ts` file may be a piece of a video.
            Err(Fault::Unreadable(_)) => return self.script,
            Err(Fault::Invalid(mistake)) => {
                let body = if is_plain { Body::OnDisk } else { Body::Broken };
                return PageScript { body, mistake: Some(mistake), ..self.script };
            }
        };
        // It is for a `<script>` tag, and may have a `require` of its own making.
        if is_plain && source.outline.is_commonjs {
            return self.script;
        }
        let links: Vec<_> = source.outline.imports.iter().map(|import| self.link(&source, import)).collect();
        let code =
            if *form == Form::Loader { Some(emit::loader(&source, &links)) } else { emit::module(&source, &links) };
        let Some(mut code) = code.or_else(|| (!is_plain).then(|| source.text.code().to_owned())) else {
            return self.script;
        };
        if let Some(map) = &source.text.map {
            code += &format!("//# sourceMappingURL={own_name}?{}\n", PageScripts::MAP_QUERY);
            self.script.source_map = Some(map.to_json_string());
        }
        PageScript { body: Body::Code(code.into()), ..self.script }
    }

    fn link(&mut self, source: &Source, import: &Import) -> Link {
        if import.kind != Kind::Require && (import.is_address() || self.is_in_import_map(import)) {
            return Link::AsWritten;
        }
        let (why, fails) = match self.project.resolve(source, import) {
            Ok(None) => return Link::Empty,
            Ok(Some(target)) => match target.file.strip_prefix(self.root) {
                Ok(path) => return self.link_to(source, import, path, &target),
                Err(_) => ("it is outside the folder that is served".to_owned(), true),
            },
            // The relay itself serves `./baton.js`, and a browser loads a style sheet `with` its type.
            Err(why) => (why, !import.has_attributes && !import.specifier.contains("/baton")),
        };
        if fails && matches!(import.kind, Kind::Static | Kind::ExportAll) {
            let noted = if import.is_relative() { &mut self.script.mistake } else { &mut self.script.missing_package };
            noted.get_or_insert_with(|| refusal(source, import, &why));
        }
        Link::Missing(why)
    }

    /// `path` is the target's in the served folder.
    fn link_to(&mut self, source: &Source, import: &Import, path: &Path, target: &Target) -> Link {
        if let Err(why) = self.project.check_names(import, target) {
            self.script.mistake.get_or_insert_with(|| refusal(source, import, &why));
        }
        let folder = self.name.parent().unwrap_or(Path::new(""));
        let written = self.root.join(folder).join(import.specifier.split(['?', '#']).next().unwrap_or_default());
        let is_exact = import.is_relative() && dunce::canonicalize(written).is_ok_and(|file| file == target.file);
        // A library that finds no `module` makes itself a global, which is all that such an import can be for.
        let is_for_global = is_exact
            && !source.is_in_package()
            && import.names.is_empty()
            && import.namespace.is_none()
            && path.extension().is_some_and(|it| it == "js");
        let is_native = import.kind != Kind::Require && (import.has_attributes || is_for_global);
        let form = if is_native { Form::Module } else { target.form.clone() };
        if !is_in_package(path) {
            self.script.imports.push((path.to_owned(), form.clone()));
        }
        if is_exact && form == Form::Module && import.kind != Kind::Require {
            return Link::AsWritten;
        }
        // It is relative, so that it holds behind a proxy that serves the game under a path.
        Link::To(format!("./{}{}{}", "../".repeat(folder.iter().count()), address_of(path), form.query()), form)
    }

    /// Whether an `index.html` above the script has its own idea of where a package is.
    fn is_in_import_map(&mut self, import: &Import) -> bool {
        if import.is_relative() {
            return false;
        }
        let folders = import.specifier.match_indices('/').map(|(at, _)| &import.specifier[..=at]);
        let keys: Vec<_> = folders.chain([&*import.specifier]).map(|key| format!("\"{key}\"")).collect();
        let mut pages = self.name.ancestors().skip(1).map(|folder| self.root.join(folder).join("index.html"));
        pages.any(|page| {
            let page = self.project.read(&page).unwrap_or_default();
            let mut maps = page.split("importmap").skip(1).filter_map(|rest| rest.split("</").next());
            maps.any(|map| keys.iter().any(|key| map.contains(key)))
        })
    }
}

fn address_of(path: &Path) -> String {
    path.iter().map(|part| escape(&part.to_string_lossy())).collect::<Vec<_>>().join("/")
}
