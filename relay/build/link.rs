//! Joins the ES modules of `web/lib` into one file, so that a page makes one request for them.
//!
//! oxc parses, renames, minifies and prints, but has no bundler. So this file does that one step: it lays the modules
//! end to end in a single scope, where each import takes the name of the declaration that it stands for.
//!
//! Modules import and export by name, from their own folder. `./wasm.js` stands for wasm-bindgen's glue.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use oxc_allocator::{Allocator, ArenaVec};
use oxc_ast::ast::{Program, Statement};
use oxc_codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc_minifier::{
    CompressOptions, CompressOptionsKeepNames, MangleOptions, MangleOptionsKeepNames, Minifier, MinifierOptions,
};
use oxc_parser::{Parser, ParserReturn};
use oxc_semantic::{Scoping, SemanticBuilder, SymbolId};
use oxc_span::SourceType;
use oxc_syntax::module_record::{ExportExportName, ExportImportName, ImportImportName, ModuleRecord};

const GLUE: &str = "./wasm.js";

struct Module<'a> {
    /// As an import names it: `./room.js`.
    file: &'a str,
    program: Program<'a>,
    record: ModuleRecord<'a>,
    scoping: Scoping,
}

/// One ES module with the exports of `entry`, a file in `folder`.
pub fn link(folder: &Path, entry: &str, glue: &str) -> Result<String> {
    let allocator = Allocator::default();
    let entry = allocator.alloc_str(&format!("./{entry}"));
    let mut loader = Loader { allocator: &allocator, folder, glue, importers: Vec::new(), modules: Vec::new() };
    loader.load(entry)?;

    let mut scope = Scope { taken: loader.modules.iter().flat_map(inner_names).collect(), exports: BTreeMap::new() };
    let mut text = String::new();
    for mut module in loader.modules {
        scope.add(&mut module).with_context(|| module.file.to_owned())?;
        unwrap_exports(&allocator, &mut module.program).with_context(|| module.file.to_owned())?;
        text += &Codegen::new().with_scoping(Some(module.scoping)).build(&module.program).code;
    }
    let exports = scope.exports.iter().filter(|((file, _), _)| *file == entry);
    let exports: Vec<_> = exports.map(|((_, name), declared)| format!("{declared} as {name}")).collect();
    Ok(format!("{text}export {{ {} }};\n", exports.join(", ")))
}

/// The same module with short names, no layout, and nothing that it does not use.
pub fn minify(source: &str) -> Result<String> {
    let allocator = Allocator::default();
    let mut program = parse(&allocator, source)?.program;
    // A console shows a room or an error by the name of its class.
    let keep_names = MangleOptionsKeepNames { function: false, class: true };
    let options = MinifierOptions {
        mangle: Some(MangleOptions { keep_names, ..Default::default() }),
        compress: Some(CompressOptions { keep_names: CompressOptionsKeepNames::class_only(), ..Default::default() }),
        ..Default::default()
    };
    let names = Minifier::new(options).minify(&allocator, &mut program);
    // Annotations such as `@vite-ignore` are for a game's own bundler.
    let comments = CommentOptions { annotation: true, ..CommentOptions::disabled() };
    let printer = Codegen::new()
        .with_options(CodegenOptions { comments, ..CodegenOptions::minify() })
        .with_scoping(names.scoping)
        .with_private_member_mappings(names.class_private_mappings);
    Ok(printer.build(&program).code)
}

fn parse<'a>(allocator: &'a Allocator, source: &'a str) -> Result<ParserReturn<'a>> {
    let parsed = Parser::new(allocator, source, SourceType::mjs()).parse();
    if let Some(error) = parsed.diagnostics.errors().next() {
        bail!("{error}");
    }
    Ok(parsed)
}

struct Loader<'a, 'b> {
    allocator: &'a Allocator,
    folder: &'b Path,
    glue: &'b str,
    /// The chain of imports that led to the file being loaded.
    importers: Vec<&'a str>,
    /// In the order in which they run: each after those that it imports.
    modules: Vec<Module<'a>>,
}

impl<'a> Loader<'a, '_> {
    fn load(&mut self, file: &'a str) -> Result<()> {
        ensure!(!self.importers.contains(&file), "an import circle: {} → {file}", self.importers.join(" → "));
        if self.modules.iter().any(|module| module.file == file) {
            return Ok(());
        }
        let source = match file {
            GLUE => self.glue.to_owned(),
            _ => fs::read_to_string(self.folder.join(file)).with_context(|| file.to_owned())?,
        };
        let ParserReturn { program, module_record: record, .. } =
            parse(self.allocator, self.allocator.alloc_str(&source)).with_context(|| file.to_owned())?;

        let mut imported: Vec<_> = record.requested_modules.iter().collect();
        imported.sort_by_key(|(_, statements)| statements[0].span.start);
        self.importers.push(file);
        for (other, _) in imported {
            self.load(other.as_str())?;
        }
        self.importers.pop();

        let scoping = SemanticBuilder::new().build(&program).semantic.into_scoping();
        self.modules.push(Module { file, program, record, scoping });
        Ok(())
    }
}

/// The globals that a module uses and the names in its functions. No declaration at the top may share one of them.
fn inner_names(module: &Module) -> Vec<String> {
    let scoping = &module.scoping;
    let nested = scoping.symbol_ids().filter(|&symbol| scoping.symbol_scope_id(symbol) != scoping.root_scope_id());
    let globals = scoping.root_unresolved_references().keys().map(|name| name.to_string());
    nested.map(|symbol| scoping.symbol_name(symbol).to_owned()).chain(globals).collect()
}

/// The one scope that all modules share.
struct Scope<'a> {
    taken: HashSet<String>,
    /// For a file and the name of one of its exports, the name under which that is declared.
    exports: BTreeMap<(&'a str, &'a str), String>,
}

impl<'a> Scope<'a> {
    /// Renames the module's declarations apart from all others, and its imports to what they import.
    fn add(&mut self, module: &mut Module<'a>) -> Result<()> {
        let Module { file, record, scoping, .. } = module;
        let top: Vec<SymbolId> = scoping.iter_bindings_in(scoping.root_scope_id()).collect();
        let mut renamed = BTreeMap::new();
        for symbol in top {
            let written = scoping.symbol_name(symbol).to_owned();
            let name = match record.import_entries.iter().find(|import| import.local_name.name == *written) {
                Some(import) => match &import.import_name {
                    ImportImportName::Name(name) => self.find(&import.module_request.name, &name.name)?,
                    _ => bail!("import `{written}` by name, in braces"),
                },
                None => self.declare(written.clone()),
            };
            scoping.set_symbol_name(symbol, name.as_str().into());
            renamed.insert(written, name);
        }
        for export in record.local_export_entries.iter().chain(&record.indirect_export_entries) {
            let declared = match (&export.module_request, &export.import_name, export.local_name.name()) {
                (Some(from), ExportImportName::Name(name), _) => Some(self.find(&from.name, &name.name)?),
                (_, _, local) => local.and_then(|local| renamed.get(local.as_str()).cloned()),
            };
            let (ExportExportName::Name(exported), Some(declared)) = (&export.export_name, declared) else {
                bail!("export everything by name");
            };
            let is_init = *file == GLUE && exported.name == "default";
            self.exports.insert((file, if is_init { "init" } else { exported.name.as_str() }), declared);
        }
        Ok(())
    }

    fn declare(&mut self, mut name: String) -> String {
        while !self.taken.insert(name.clone()) {
            name.push('$');
        }
        name
    }

    fn find(&self, file: &str, name: &str) -> Result<String> {
        self.exports.get(&(file, name)).cloned().with_context(|| format!("{file} does not export `{name}`"))
    }
}

/// Drops the import and export statements, and keeps what the latter declare.
fn unwrap_exports<'a>(allocator: &'a Allocator, program: &mut Program<'a>) -> Result<()> {
    for statement in std::mem::replace(&mut program.body, ArenaVec::new_in(&allocator)) {
        match statement {
            Statement::ExportDeclaration(export) => program.body.push(export.unbox().declaration.into()),
            Statement::ExportAllDeclaration(_) => bail!("export everything by name"),
            other if other.is_module_declaration() => {}
            other => program.body.push(other),
        }
    }
    Ok(())
}
