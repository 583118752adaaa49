//! Generates the script's side of the boundary, and fails if the files in `web/lib` differ from it.

use std::fmt::Write;

use super::boundary::{commands, hooks, updates};
use super::lists::Signature;
use super::patch::{INSIDE, REMOVE, SET};
use crate::model::Meta;
use crate::model::id::{SHARED, WORLD_STATE};
use crate::rules::GRANTS;
use crate::{Id, saved_id};

const HEADER: &str = "// Generated from core/internal/src/script/boundary.rs, where changes belong.\n";

const LISTS: [(&str, &[Signature]); 3] =
    [("Hooks", hooks::SIGNATURES), ("Updates", updates::SIGNATURES), ("Commands", commands::SIGNATURES)];

/// What TypeScript makes of the Rust types that the lists name.
const VALUES: &str = include_str!("../../../../web/lib/boundary-values.d.ts");

fn name(signature: &Signature) -> String {
    let mut words = signature.name.trim_start_matches("r#").split('_');
    let first = words.next().unwrap().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

fn module() -> String {
    let mut text = format!("{HEADER}// A function's number is its place in its list.\n");
    for (list, signatures) in LISTS {
        let names: Vec<_> = signatures.iter().map(name).collect();
        writeln!(text, "\n/** @type {{(keyof import(\"./boundary-types\").{list})[]}} */\n// prettier-ignore").unwrap();
        writeln!(text, "export const {} = {names:?};", list.to_uppercase()).unwrap();
    }
    writeln!(text, "\n// The commands that `allow` can grant.\nexport const GRANTS = {GRANTS:?};").unwrap();
    writeln!(text, "\n// The actions of a patch, which core/internal/src/script/patch.rs describes.").unwrap();
    writeln!(text, "export const SET = {SET};\nexport const REMOVE = {REMOVE};\nexport const INSIDE = {INSIDE};")
        .unwrap();
    writeln!(text, "\n// The ids of the shared state and of `world.state`.").unwrap();
    writeln!(text, "export const SHARED = {SHARED};\nexport const WORLD_STATE = {WORLD_STATE};").unwrap();
    writeln!(text, "\n// The id of a player's saved data is the player's plus this, and its kind is the next.")
        .unwrap();
    writeln!(text, "export const SAVED = {};", saved_id(Id(1)).0 - 1).unwrap();
    writeln!(text, "export const SAVED_KIND = {:?};", Meta::saved(Id(1)).kind).unwrap();
    text
}

fn types() -> String {
    let names = VALUES.lines().filter_map(|line| line.strip_prefix("export type ")?.split([' ', '<']).next());
    let names = names.collect::<Vec<_>>().join(", ");
    let mut text = format!("{HEADER}\nimport type {{ {names} }} from \"./boundary-values\";\n");
    for (list, signatures) in LISTS {
        writeln!(text, "\nexport interface {list} {{").unwrap();
        for signature in signatures {
            signature.doc.iter().for_each(|line| writeln!(text, "  /**{line} */").unwrap());
            let arguments = signature.arguments.split_whitespace().collect::<Vec<_>>().join(" ").replace(" :", ":");
            let answer = if signature.answer.is_empty() { "void" } else { signature.answer };
            writeln!(text, "  {}({arguments}): {answer};", name(signature)).unwrap();
        }
        text.push_str("}\n");
    }
    text
}

#[test]
fn no_hook_has_more_arguments_than_the_script_takes() {
    assert!(hooks::SIGNATURES.iter().all(|hook| hook.arguments.split(',').count() <= 5));
}

#[test]
fn the_scripts_side_is_generated_from_the_lists() {
    for (file, text) in [("boundary.js", module()), ("boundary-types.d.ts", types())] {
        let path = format!("{}/../../web/lib/{file}", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("BATON_WRITE_TYPES").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text, "write {file} anew, as boundary.rs says");
    }
}
