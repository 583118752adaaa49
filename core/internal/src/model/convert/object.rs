//! Reads and writes the value form of a struct, one field after another in the order of its [`Keys`].
//!
//! What does not depend on a field's type is kept out of line, so that the browser's module has it once.

use super::keys::{Keys, keys};
use super::{Fault, Wire, from_value_by_parse};
use crate::model::value::{same_name, shared_name};
use crate::{Error, Fields, Name, Result, Value};

pub(crate) struct ObjectReader<'a> {
    entries: &'a [(Name, Value)],
    keys: Keys,
    /// The key of the last field that was read, to name in its error.
    reading: Option<&'static str>,
    fault: &'a mut Fault,
}

impl<'a> ObjectReader<'a> {
    #[inline(never)]
    pub fn new(object: &'a Value, keys: Keys, fault: &'a mut Fault) -> Self {
        Self { entries: fault.expect(object.as_map(), "an object").unwrap_or_default(), keys, reading: None, fault }
    }

    /// Has the fields from here on read under these keys.
    pub fn go_on_with(&mut self, keys: Keys) {
        self.keys = keys;
    }

    /// The next field, or its default if the object lacks it.
    #[inline(never)]
    pub fn field<T: Wire + Default>(&mut self) -> T {
        self.find_next().and_then(|value| T::parse(value, self.fault)).unwrap_or_default()
    }

    #[inline(never)]
    fn find_next(&mut self) -> Option<&'a Value> {
        self.end_field();
        let key = self.keys.next().filter(|_| !self.fault.is_noted())?;
        self.reading = Some(key);
        self.entries.iter().rfind(|(name, value)| same_name(name, key) && !value.is_null()).map(|(_, value)| value)
    }

    fn end_field(&mut self) {
        if let Some(key) = self.reading.take()
            && self.fault.is_noted()
        {
            self.fault.0 = self.fault.0.take().map(|error| error.within(key));
        }
    }
}

impl Drop for ObjectReader<'_> {
    fn drop(&mut self) {
        self.end_field();
    }
}

pub(crate) struct ObjectWriter {
    entries: Vec<(Name, Value)>,
    keys: Keys,
}

impl ObjectWriter {
    #[inline(never)]
    pub fn new(keys: Keys) -> Self {
        Self { entries: Vec::new(), keys }
    }

    /// Begins with the name of an operation, whose fields have these keys.
    #[inline(never)]
    pub fn begin_operation(&mut self, op: &str, keys: Keys) {
        self.keys = Keys("op");
        self.push_next(Some(op.into()));
        self.keys = keys;
    }

    /// Writes the next field, unless it is blank.
    #[inline(never)]
    pub fn field<T: Wire>(&mut self, value: &T) {
        self.push_next((!value.is_blank()).then(|| value.to_value()));
    }

    #[inline(never)]
    fn push_next(&mut self, value: Option<Value>) {
        if let Some((key, value)) = self.keys.next().zip(value) {
            self.entries.push((shared_name(key), value));
        }
    }

    #[inline(never)]
    pub fn finish(self) -> Value {
        Fields::listed(self.entries).into()
    }
}

/// Reads one key of an object.
pub(crate) fn take<T: Wire + Default>(object: &Value, key: &'static str) -> Result<T> {
    Fault::checked(|fault| Some(ObjectReader::new(object, Keys(key), fault).field()))
}

impl Wire for Error {
    fn to_value(&self) -> Value {
        let mut object = ObjectWriter::new(keys!(code message));
        object.field(&self.code);
        object.field(&self.message);
        object.finish()
    }

    from_value_by_parse!();

    fn parse(value: &Value, fault: &mut Fault) -> Option<Self> {
        let mut object = ObjectReader::new(value, keys!(code message), fault);
        Some(Self { code: object.field(), message: object.field() })
    }
}
