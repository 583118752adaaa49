//! A rules file and all that it imports, read once. QuickJS loads modules from here, and never from a disk.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::emit::{self, EMPTY, Link};
use super::form::Form;
use super::outline::Kind;
use super::project::{Project, Target, refusal};
use super::source::{Fault, Source, is_in_package};
use super::stamps::Stamps;
use super::text::Place;

/// Half of the memory that a room's rules have.
const FILE_BYTES: u64 = 64 << 20;

pub(crate) struct Program {
    /// The name of the rules file's own module.
    pub entry: String,
    /// Each module's code by its name, which is also what other modules import it by.
    modules: HashMap<String, String>,
    /// The files whose code has other lines than the author's.
    stripped: Vec<Arc<Source>>,
}

/// A module that has yet to be made.
struct Wanted {
    target: Target,
    /// For a file of a package, the author's import of that package, as the end of an error.
    through: String,
}

impl Program {
    /// Every file that has a bearing on the outcome is noted in `inputs`.
    pub fn read(file: &Path, inputs: &mut Stamps) -> Result<Self, String> {
        inputs.note(file);
        let file = dunce::canonicalize(file).map_err(|error| error.to_string())?;
        let base = dunce::canonicalize(".").unwrap_or_default();
        Project::open(&base, FILE_BYTES, inputs, |project| {
            let is_commonjs = project.source(&file).is_ok_and(|source| source.outline.is_commonjs);
            let entry = Target { file, form: if is_commonjs { Form::Exports([].into()) } else { Form::Module } };
            let modules = HashMap::from([(EMPTY.0.into(), EMPTY.1.into())]);
            let mut program = Self { entry: name_of(project, &entry), modules, stripped: Vec::new() };
            let mut wanted = vec![Wanted { target: entry, through: String::new() }];
            while let Some(next) = wanted.pop() {
                program.add(project, &next, &mut wanted).map_err(|error| error + &next.through)?;
            }
            Ok(program)
        })?
    }

    fn add(&mut self, project: &mut Project, next: &Wanted, wanted: &mut Vec<Wanted>) -> Result<(), String> {
        let (Target { file, form }, name) = (&next.target, name_of(project, &next.target));
        if self.modules.contains_key(&name) {
            return Ok(());
        }
        if let Form::Exports(names) = form {
            let loader = Target { file: file.clone(), form: Form::Loader };
            self.modules.insert(name, emit::exports(&name_of(project, &loader), names));
            wanted.push(Wanted { target: loader, through: next.through.clone() });
            return Ok(());
        }
        let source = project.source(file).map_err(|(Fault::Unreadable(error) | Fault::Invalid(error))| error)?;
        let links = link(project, &source, &next.through, wanted)?;
        let code = match form {
            Form::Loader => emit::loader(&source, &links),
            _ => emit::module(&source, &links).unwrap_or_else(|| source.text.code().to_owned()),
        };
        self.modules.insert(name, code);
        self.stripped.extend(source.text.map.is_some().then_some(source));
        Ok(())
    }

    pub fn module(&self, name: &str) -> Option<&str> {
        self.modules.get(name).map(String::as_str)
    }

    /// Puts the author's own file and line for each place that a stack trace in `text` names.
    pub fn relocate(&self, text: &str) -> String {
        let text = text.replace(&format!("{}:", Form::Loader.query()), ":");
        self.stripped.iter().fold(text, |text, source| relocate_in(source, &text))
    }
}

fn name_of(project: &Project, target: &Target) -> String {
    project.name(&target.file) + &target.form.query()
}

fn link(project: &mut Project, source: &Source, through: &str, wanted: &mut Vec<Wanted>) -> Result<Vec<Link>, String> {
    let mut links = Vec::new();
    for import in &source.outline.imports {
        // Packages try for Node's modules behind a condition, or in a function that a game never calls.
        let may_fail = source.is_in_package() && matches!(import.kind, Kind::Require | Kind::Dynamic);
        links.push(match project.resolve(source, import) {
            Ok(Some(target)) => {
                project.check_names(import, &target).map_err(|why| refusal(source, import, &why))?;
                let through = match is_in_package(&target.file) && !source.is_in_package() {
                    true => format!("\n\n{}", source.text.error_at(import.span.start, "That file is imported")),
                    false => through.to_owned(),
                };
                let link = Link::To(name_of(project, &target), target.form.clone());
                wanted.push(Wanted { target, through });
                link
            }
            Ok(None) => Link::Empty,
            Err(why) if may_fail => Link::Missing(why),
            Err(why) => return Err(refusal(source, import, &why)),
        });
    }
    Ok(links)
}

/// A frame is `at tick (rules.ts:3:9)` or `at rules.ts:3:9`.
fn relocate_in(source: &Source, text: &str) -> String {
    let file = format!("{}:", source.text.name);
    let mut pieces = text.split(&file);
    let original = LazyCell::new(|| source.text.originals());
    let mut relocated = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match place_in(piece).filter(|_| relocated.ends_with('(') || relocated.ends_with("at ")) {
            Some((place, rest)) => relocated.extend([&source.text.cite(original(place)), rest]),
            None => relocated.extend([&file, piece]),
        }
    }
    relocated
}

/// The `3:9` that a text begins with, and what follows.
fn place_in(text: &str) -> Option<(Place, &str)> {
    let (line, rest) = text.split_once(':')?;
    let (column, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let from_zero = |count: &str| Some(count.parse::<u32>().ok()?.saturating_sub(1));
    Some((Place { line: from_zero(line)?, column: from_zero(column)? }, rest))
}
