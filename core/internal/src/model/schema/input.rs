//! Holds a player's input commands to their declarations.

use super::{INPUT_KIND, Schema};
use crate::{Fields, Value};

impl Schema {
    /// An input command as both the owner and the authority apply it: numbers that are not finite
    /// become 0, declared ranges hold, and declared vectors are no longer than 1.
    pub(crate) fn clamp_input(&self, command: &Value) -> Value {
        let kind = self.kind(INPUT_KIND);
        let Value::Map(entries) = command else { return finite(command) };
        let mut fields: Fields = entries.iter().cloned().collect();
        for (name, value) in fields.iter_mut() {
            let declared = kind.get(name);
            *value = declared.conform(&finite(value)).unwrap_or(Value::Int(0));
            // JavaScript would multiply the text "1e9" or the list [1e9] as if it were a number.
            let vector = value.children().count() > 1 && value.children().all(|part| part.as_f64().is_some());
            if declared.normalize && vector {
                let length = length(&mut value.children());
                *value = value.map_children(&mut |_, part| shortened(part, length));
            } else if declared.normalize && value.as_f64().is_none() {
                *value = Value::Int(0);
            }
        }
        let length = length(&mut fields.iter().filter(|(name, _)| kind.get(name).normalize).map(|(_, value)| value));
        for (_, value) in fields.iter_mut().filter(|(name, _)| kind.get(name).normalize) {
            *value = shortened(value, length);
        }
        fields.into()
    }
}

fn finite(value: &Value) -> Value {
    match value {
        Value::Float(n) if !n.is_finite() => Value::Int(0),
        _ => value.map_children(&mut |_, child| finite(child)),
    }
}

fn length(parts: &mut dyn Iterator<Item = &Value>) -> f64 {
    parts.filter_map(Value::as_f64).map(|n| n * n).sum::<f64>().sqrt()
}

/// The margin leaves a vector that was shortened before as it is, so clamping twice changes nothing.
fn shortened(part: &Value, length: f64) -> Value {
    part.as_f64().filter(|_| length > 1.0 + 1e-9).map_or_else(|| part.clone(), |n| (n / length).into())
}
