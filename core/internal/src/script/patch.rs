//! Changes to an object or a list, which cost as much to send as they touch.
//!
//! A patch is a flat list with three items for each change: a key or an index, one of the actions below, and a value.

use crate::model::convert::expected;
use crate::model::patch::place;
use crate::{FieldPatch, Fields, Id, Name, Result, Update, Value};

/// The key or the index gets the value. An index is at most the list's length.
pub(super) const SET: i64 = 0;
/// The key is removed, or the list ends before the index.
pub(super) const REMOVE: i64 = 1;
/// The value is a patch to what the key or the index holds.
pub(super) const INSIDE: i64 = 2;

/// Makes `held` like `current`, and adds the changes to `patch`.
pub(super) fn catch_up(held: &mut Fields, current: &Fields, patch: &mut Vec<Value>) {
    for (name, value) in current.iter() {
        if held.get(name) != Some(value) {
            catch_up_field(held, name, Some(value), patch);
        }
    }
    if held.len() > current.len() {
        let gone: Vec<Name> =
            held.iter().map(|(name, _)| name).filter(|name| current.get(name).is_none()).cloned().collect();
        gone.iter().for_each(|name| catch_up_field(held, name, None, patch));
    }
}

/// The same for one field.
pub(super) fn catch_up_field(held: &mut Fields, name: &Name, current: Option<&Value>, patch: &mut Vec<Value>) {
    let (old, action) = match current {
        Some(value) => (held.put(name, value.clone()), SET),
        None => (held.remove(name), REMOVE),
    };
    if old.as_ref() != current {
        patch.extend([name.clone().into(), action.into(), current.cloned().unwrap_or_default()]);
    }
}

/// From so many changes on, it is worth indexing an object's keys.
const MANY: usize = 16;

fn changes(patch: &Value) -> &[[Value; 3]] {
    patch.as_list().unwrap_or_default().as_chunks().0
}

/// The write that `patch` makes to an entity which holds `fields`.
pub(super) fn read(id: Id, fields: &Fields, patch: &Value) -> Result<Update> {
    let (mut set, mut remove) = (Vec::with_capacity(changes(patch).len()), Vec::new());
    for [key, action, value] in changes(patch) {
        match (key, action, key.as_str().filter(|_| *action == Value::Int(INSIDE)).and_then(|key| fields.get(key))) {
            (Value::Str(name), Value::Int(SET), _) => set.push((name.clone(), value.clone())),
            (Value::Str(name), Value::Int(REMOVE), _) => remove.push(name.clone()),
            (Value::Str(name), _, Some(old)) => set.push((name.clone(), patched(old, value)?)),
            _ => return Err(expected("a patch that fits the object")),
        }
    }
    Ok(Update { remove, ..Update::new(id, Fields::listed(set)) })
}

/// Makes the write that `patch` stands for, and returns it.
pub(super) fn apply(id: Id, fields: &mut Fields, patch: &Value) -> Result<Update> {
    read(id, fields, patch).inspect(|update| update.apply_to(fields))
}

/// The patch for a `change` that made `after` of `before`, unless it has moved the items of a list.
pub(super) fn of_change(change: &FieldPatch, before: &Value, after: &Value) -> Option<Value> {
    let set = |key: Value, value: &Value| [key, SET.into(), value.clone()];
    let mut patch = Vec::new();
    match (before, after) {
        (Value::List(_), Value::List(items)) if change.remove.is_empty() => {
            let pushed = items.len().checked_sub(change.push.len())?..items.len();
            for index in change.set.iter().filter_map(|(key, _)| place(key)).chain(pushed) {
                patch.extend(set(index.into(), items.get(index)?));
            }
        }
        (Value::Map(_), _) => {
            change.set.iter().for_each(|(key, value)| patch.extend(set(key.clone().into(), value)));
            change.remove.iter().for_each(|key| patch.extend([key.clone().into(), REMOVE.into(), Value::Null]));
        }
        _ => return None,
    }
    Some(patch.into())
}

fn patched(old: &Value, patch: &Value) -> Result<Value> {
    let Value::Map(entries) = old else { return patched_list(old, patch) };
    let few = changes(patch).len() < MANY;
    let mut fields = if few { Fields::listed(entries.to_vec()) } else { entries.iter().cloned().collect() };
    apply(Id::default(), &mut fields, patch).map(|_| fields.into())
}

fn patched_list(old: &Value, patch: &Value) -> Result<Value> {
    let mut items = old.as_list().ok_or_else(|| expected("a list or an object"))?.to_vec();
    for [index, action, value] in changes(patch) {
        let index = index.as_u64().and_then(|index| usize::try_from(index).ok()).unwrap_or(usize::MAX);
        match action {
            Value::Int(SET) if index == items.len() => items.push(value.clone()),
            Value::Int(SET) if index < items.len() => items[index] = value.clone(),
            Value::Int(INSIDE) if index < items.len() => items[index] = patched(&items[index], value)?,
            Value::Int(REMOVE) => items.truncate(index),
            _ => return Err(expected("a patch that fits the list")),
        }
    }
    Ok(items.into())
}
