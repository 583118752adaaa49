//! A file's text as JavaScript, and the way back from a place in that to the author's own line.

use std::path::Path;

use oxc_allocator::Allocator;
use oxc_codegen::{Codegen, CodegenOptions};
use oxc_diagnostics::Diagnostics;
use oxc_parser::Parser;
use oxc_semantic::SemanticBuilder;
use oxc_sourcemap::SourceMap;
use oxc_span::SourceType;
use oxc_transformer::{TransformOptions, Transformer};

/// Characters that an error quotes on each side of its place. A minified file is one long line.
const QUOTED: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    JavaScript,
    TypeScript,
    Json,
}

impl Language {
    /// `None` for a file that cannot be imported, which declarations alone are too.
    pub fn of(file: &Path) -> Option<Self> {
        let name = file.file_name()?.to_string_lossy().to_ascii_lowercase();
        match name.rsplit_once('.')? {
            (_, "js" | "mjs" | "cjs") => Some(Self::JavaScript),
            (stem, "ts" | "mts" | "cts") if !stem.ends_with(".d") => Some(Self::TypeScript),
            (_, "json") => Some(Self::Json),
            _ => None,
        }
    }
}

/// Both count from 0.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub line: u32,
    pub column: u32,
}

impl Place {
    fn of(text: &str, offset: u32) -> Self {
        let before = &text[..text.floor_char_boundary(offset as usize)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        Self { line: before.matches('\n').count() as u32, column: line.encode_utf16().count() as u32 }
    }
}

pub(super) struct Text {
    /// The file's name in errors.
    pub name: String,
    written: String,
    /// What has been made of a file that is not JavaScript.
    made: Option<String>,
    pub map: Option<SourceMap<'static>>,
}

impl Text {
    pub fn new(name: String, written: &str, language: Language) -> Result<Self, String> {
        let written = written.trim_start_matches('\u{feff}').to_owned();
        let mut text = Self { name, written, made: None, map: None };
        match language {
            Language::JavaScript => {}
            Language::TypeScript => (text.made, text.map) = text.strip_types().map(|(code, map)| (Some(code), map))?,
            Language::Json => text.made = Some(text.wrap_json()?),
        }
        Ok(text)
    }

    /// The JavaScript.
    pub fn code(&self) -> &str {
        self.made.as_ref().unwrap_or(&self.written)
    }

    fn strip_types(&self) -> Result<(String, Option<SourceMap<'static>>), String> {
        let (allocator, name) = (Allocator::default(), Path::new(&self.name));
        let mut parsed = Parser::new(&allocator, &self.written, SourceType::ts().with_unambiguous(true)).parse();
        self.check(&parsed.diagnostics)?;
        let checked = SemanticBuilder::new_compiler().with_enum_eval(true).build(&parsed.program);
        self.check(&checked.diagnostics)?;
        let scoping = checked.semantic.into_scoping();
        let transformer = Transformer::new(&allocator, name, &TransformOptions::default());
        self.check(&transformer.build_with_scoping(scoping, &mut parsed.program).diagnostics)?;
        let options = CodegenOptions { source_map_path: name.file_name().map(Into::into), ..Default::default() };
        let printed = Codegen::new().with_options(options).build(&parsed.program);
        Ok((printed.code, printed.map.map(SourceMap::into_owned)))
    }

    fn wrap_json(&self) -> Result<String, String> {
        if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(&self.written) {
            let [line, column] = [error.line(), error.column()].map(|count| count.saturating_sub(1) as u32);
            let what = error.to_string();
            let what = what.rsplit_once(" at line ").map_or(&*what, |(what, _)| what);
            return Err(self.quote(Place { line, column }, &format!("SyntaxError: {what}")));
        }
        Ok(format!("module.exports = JSON.parse({});", literal(&self.written)))
    }

    /// Fails with the first error that a parser has found in the [`code`](Self::code).
    pub fn check(&self, diagnostics: &Diagnostics) -> Result<(), String> {
        let Some(error) = diagnostics.errors().next() else { return Ok(()) };
        // Where there are two places, as for a name that is declared twice, the later one is at fault.
        let label = error.labels.iter().max_by_key(|label| (label.primary(), label.offset()));
        Err(self.error_at(label.map_or(0, |label| label.offset()), &format!("SyntaxError: {}", error.message)))
    }

    /// An error about this byte of the [`code`](Self::code), with the author's line under it.
    pub fn error_at(&self, offset: u32, what: &str) -> String {
        self.quote(self.originals()(Place::of(self.code(), offset)), what)
    }

    fn quote(&self, place: Place, what: &str) -> String {
        let line = self.written.lines().nth(place.line as usize).unwrap_or_default();
        let skipped = (place.column as usize).saturating_sub(QUOTED);
        let shown = line.chars().skip(skipped).take(2 * QUOTED).map(|c| if c.is_control() { ' ' } else { c });
        let (shown, indent) = (shown.collect::<String>(), " ".repeat(place.column as usize - skipped));
        format!("{what} at {}\n\n    {shown}\n    {indent}^", self.cite(place))
    }

    /// `rules.ts:3:9`.
    pub fn cite(&self, place: Place) -> String {
        format!("{}:{}:{}", self.name, place.line + 1, place.column + 1)
    }

    /// Finds where the author wrote what is at a place of the [`code`](Self::code).
    pub fn originals(&self) -> impl Fn(Place) -> Place {
        let map = self.map.as_ref().map(|map| (map, map.generate_lookup_table()));
        move |place| {
            let token = map.as_ref().and_then(|(map, table)| map.lookup_token_approx(table, place.line, place.column));
            token.map_or(place, |token| Place { line: token.get_src_line(), column: token.get_src_col() })
        }
    }
}

/// A string as JavaScript writes it.
pub(super) fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
