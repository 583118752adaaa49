//! Optional declarations of fields: how they are rounded, blended, shown and written.

mod declaration;
mod input;

pub(crate) use declaration::Grid;
use declaration::UNDECLARED;
pub use declaration::{Audience, Blend, Declaration, Writer};

use crate::model::check_name;
use crate::model::convert::entries;
use crate::model::value::same_name;
use crate::{Code, Error, Fields, Name, Result, Value, Wire};

/// The kind under which the fields of input commands are declared.
pub const INPUT_KIND: &str = "input";

/// The avatar field in which the authority counts the owner's commands. Games never see it.
pub(crate) const INPUT_ACK: &str = "$input";

/// The field that holds an entity's `Note`. Games never see it.
pub(crate) const NOTE: &str = "$step";

/// Whether a field is the room's own.
pub(crate) fn is_reserved(field: &str) -> bool {
    field == INPUT_ACK || field == NOTE
}

/// Declarations per room.
const DECLARATIONS: usize = 2048;

/// The declarations for one kind of entity.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Kind<'a>(&'a [(Name, Declaration)]);

impl<'a> Kind<'a> {
    pub fn get(self, field: &str) -> &'a Declaration {
        self.0.iter().find(|(name, _)| same_name(name, field)).map_or(&UNDECLARED, |(_, declared)| declared)
    }

    /// Whether a number that is written to one of its fields may be rounded or refused.
    #[cfg(feature = "room")]
    pub fn constrains(self) -> bool {
        self.0.iter().any(|(_, field)| field.initial || field.min.or(field.max).or(field.step).is_some())
    }

    /// Whether any of its fields is declared with a step.
    pub fn rounds(self) -> bool {
        self.0.iter().any(|(_, declared)| declared.step.is_some())
    }

    pub fn blend(self, field: &str) -> Blend {
        self.get(field).blend_of(field)
    }

    pub fn iter(self) -> impl Iterator<Item = &'a (Name, Declaration)> {
        self.0.iter()
    }

    /// Rounds values that were written before these declarations. One that they rule out stays as it is.
    pub fn round(self, fields: &mut Fields) {
        for (name, value) in fields.iter_mut() {
            if let Ok(rounded) = self.get(name).conform(value) {
                *value = rounded;
            }
        }
    }
}

/// Field declarations by kind. Its value form is `{ kind: { field: declaration } }`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema(Vec<(Name, Vec<(Name, Declaration)>)>);

impl Schema {
    /// No declarations.
    pub fn new() -> Self {
        Self::default()
    }

    /// These declarations and one more, which replaces any for the same field.
    #[must_use]
    pub fn with(mut self, kind: &str, field: &str, declaration: Declaration) -> Self {
        self.declare(&kind.into(), &field.into(), declaration);
        self
    }

    fn declare(&mut self, kind: &Name, field: &Name, declaration: Declaration) {
        let fields = match self.0.iter().position(|(name, _)| name == kind) {
            Some(place) => &mut self.0[place].1,
            None => &mut self.0.push_mut((kind.clone(), Vec::new())).1,
        };
        if let Some(place) = fields.iter().position(|(name, _)| name == field) {
            fields.remove(place);
        }
        fields.push((field.clone(), declaration));
    }

    pub(crate) fn kind(&self, kind: &str) -> Kind<'_> {
        self.0.iter().find(|(name, _)| same_name(name, kind)).map_or(Kind::default(), |(_, fields)| Kind(fields))
    }

    fn all(&self) -> impl Iterator<Item = (&Name, &Name, &Declaration)> {
        self.0.iter().flat_map(|(kind, fields)| fields.iter().map(move |(field, declared)| (kind, field, declared)))
    }

    /// The declarations that `keep` accepts, given each one's kind and field.
    pub(crate) fn filtered(&self, keep: impl Fn(&str, &str, &Declaration) -> bool) -> Self {
        let kept = self.all().filter(|(kind, field, declared)| keep(kind, field, declared));
        kept.fold(Self::new(), |schema, (kind, field, declared)| schema.with(kind, field, declared.clone()))
    }

    /// Both sets of declarations together. The error names a field that is declared in two ways, or badly.
    pub fn merged(&self, other: &Self) -> Result<Self> {
        let mut merged = self.clone();
        for (kind, fields) in &other.0 {
            for (field, declared) in fields {
                let path = format!("{kind}.{field}");
                check_name("a declared field", &path)?;
                declared.check().map_err(|error| error.within(&path))?;
                match self.kind(kind).0.iter().find(|(name, _)| name == field) {
                    Some((_, old)) if old == declared => {}
                    Some(_) => return Err(Error::new(Code::Fields, "the room declares it differently").within(&path)),
                    None => merged.declare(kind, field, declared.clone()),
                }
            }
        }
        if merged.0.iter().map(|(_, fields)| fields.len()).sum::<usize>() > DECLARATIONS {
            return Err(too_many());
        }
        Ok(merged)
    }
}

fn too_many() -> Error {
    Error::limit("the number of declared fields", DECLARATIONS)
}

impl Wire for Schema {
    fn to_value(&self) -> Value {
        let mut kinds = Fields::new();
        for (kind, declarations) in &self.0 {
            let mut fields = Fields::new();
            declarations.iter().for_each(|(field, declared)| fields.push(field.clone(), declared.to_value()));
            kinds.push(kind.clone(), fields.into());
        }
        kinds.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        let mut schema = Self::new();
        let kinds = entries(value)?;
        if kinds.iter().map(|(_, fields)| fields.as_map().map_or(0, <[_]>::len)).sum::<usize>() > DECLARATIONS {
            return Err(too_many());
        }
        for (kind, fields) in kinds {
            for (field, declared) in entries(fields).map_err(|error| error.within(kind))? {
                let declared = Declaration::from_value(declared).map_err(|error| error.within(field).within(kind))?;
                schema.declare(kind, field, declared);
            }
        }
        Ok(schema)
    }

    fn is_blank(&self) -> bool {
        self.0.is_empty()
    }
}
