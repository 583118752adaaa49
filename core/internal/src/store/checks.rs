//! What a write must keep to, whoever makes it: an owner, the rules or a prediction.

use crate::model::check_name;
use crate::model::schema::{Kind, is_reserved};
use crate::{Error, FieldPatch, Fields, Result, SHARED, Update, Value};

/// The limits on one entity's fields.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FieldLimits {
    /// How many it may have.
    pub fields: usize,
    /// How deeply a value may nest.
    pub nesting: usize,
}

impl FieldLimits {
    /// Checks a write to an entity that holds `current`, and rounds its values to their declarations.
    pub fn check(self, kind: Kind, current: &Fields, update: &mut Update) -> Result {
        let too_many = || Error::limit("the number of fields on an entity", self.fields);
        // First, so that what follows takes no longer than the limit allows.
        if update.set.len() > self.fields || update.remove.len() / 2 > self.fields {
            return Err(too_many());
        }
        if let Some(name) = update.names().find(|name| is_reserved(name)) {
            return Err(Error::invalid(format!("the field name {name} is reserved")));
        }
        let fixed = |name: &str| Error::invalid("it is declared initial-only and has its value").within(name);
        let mut added = 0;
        for (name, value) in update.set.iter_mut() {
            check_name("a field name", name)?;
            let declared = kind.get(name);
            *value = value.check(self.nesting).and_then(|()| declared.conform(value)).map_err(|e| e.within(name))?;
            match current.get(name) {
                Some(old) if declared.initial && old != value => return Err(fixed(name)),
                old => added += usize::from(old.is_none()),
            }
        }
        if let Some(name) = update.remove.iter().find(|name| kind.get(name).initial && current.get(name).is_some()) {
            return Err(fixed(name));
        }
        let kept = || current.iter().filter(|(name, _)| !is_reserved(name) && !update.remove.contains(name)).count();
        if added > 0 && current.len() + added > self.fields && kept() + added > self.fields {
            return Err(too_many());
        }
        Ok(())
    }

    /// The same for a patch, at a cost that does not follow the size of what it leaves alone. Returns the field's new value.
    pub fn check_patch(self, kind: Kind, current: &Fields, patch: &mut FieldPatch) -> Result<Value> {
        // Its values nest and round as they would in a list. The removal stands for any change to an initial-only field.
        let mut values = Vec::new();
        patch.values().for_each(|value| values.push(value.clone()));
        let mut stand_in = patch.write(SHARED, values.into());
        stand_in.remove.push(patch.field.clone());
        self.check(kind, current, &mut stand_in)?;
        let mut rounded = stand_in.values().next().and_then(Value::as_list).unwrap_or_default().iter();
        let mut round = |value: &mut Value| *value = rounded.next().cloned().unwrap_or_default();
        patch.set.iter_mut().for_each(|(_, value)| round(value));
        patch.push.iter_mut().for_each(round);
        patch.applied(current.get(&patch.field))
    }
}
