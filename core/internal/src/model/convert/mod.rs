//! Turns the protocol's structs and enums into [`Value`]s and back.
//!
//! Each message is described once, by one of the macros in `describe`, and both encodings carry the
//! resulting value. Serde would do the same at about a third of the browser client's size budget.

mod describe;
pub(crate) mod keys;
pub(crate) mod object;

pub(crate) use describe::{operations, record};
pub(crate) use object::take;

use crate::model::time::Time;
use crate::model::words::Word;
use crate::{Error, Fields, Id, Name, Result, Value};

/// A type with a [`Value`] form. Structs are objects with camelCase keys; a key that is missing or
/// `null` stands for the default, and unknown keys are ignored.
pub trait Wire: Sized {
    /// The value form.
    fn to_value(&self) -> Value;

    /// Reads the value form. The error names the key at fault.
    fn from_value(value: &Value) -> Result<Self>;

    /// Reads the value form as part of a larger one. Once there is a `fault`, the result means nothing.
    fn parse(value: &Value, fault: &mut Fault) -> Option<Self> {
        Self::from_value(value).map_err(|error| fault.note(error)).ok()
    }

    /// Whether an object may leave this out.
    fn is_blank(&self) -> bool {
        false
    }
}

/// The first error in a value that is being read.
///
/// Reading goes on past it and is checked once, at the end. With `?` after each field, every early return would
/// have code to drop the fields before it, and a struct would take three times the bytes in the browser's module.
#[derive(Default)]
pub struct Fault(Option<Error>);

impl Fault {
    /// The result of a [`Wire::parse`], or its error.
    pub(crate) fn checked<T>(parse: impl FnOnce(&mut Self) -> Option<T>) -> Result<T> {
        let mut fault = Self::default();
        let parsed = parse(&mut fault);
        fault.check().map(|()| parsed.expect("a parse without a result notes a fault"))
    }

    /// Whether there is an error.
    pub fn is_noted(&self) -> bool {
        self.0.is_some()
    }

    /// Fails with the error, if there is one.
    #[inline(never)]
    pub fn check(&mut self) -> Result {
        self.0.take().map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn note(&mut self, error: Error) {
        self.0.get_or_insert(error);
    }

    #[inline(never)]
    fn expected(&mut self, what: &str) {
        self.note(expected(what));
    }

    fn expect<T>(&mut self, found: Option<T>, what: &str) -> Option<T> {
        if found.is_none() {
            self.expected(what);
        }
        found
    }
}

/// [`Wire::from_value`], for a type that implements [`Wire::parse`].
macro_rules! from_value_by_parse {
    () => {
        fn from_value(value: &$crate::Value) -> $crate::Result<Self> {
            $crate::model::convert::Fault::checked(|fault| <Self as $crate::Wire>::parse(value, fault))
        }
    };
}

pub(crate) use from_value_by_parse;

pub(crate) fn expected(what: &str) -> Error {
    Error::invalid(format!("expected {what}"))
}

pub(crate) fn entries(value: &Value) -> Result<&[(Name, Value)]> {
    value.as_map().ok_or_else(|| expected("an object"))
}

macro_rules! scalars {
    ($($type:ty: $what:literal, |$it:ident| $write:expr, |$value:ident| $read:expr, $blank:expr;)*) => {$(
        impl Wire for $type {
            fn to_value(&self) -> Value {
                let $it = self;
                $write
            }

            from_value_by_parse!();

            fn parse($value: &Value, fault: &mut Fault) -> Option<Self> {
                fault.expect($read, $what)
            }

            fn is_blank(&self) -> bool {
                $blank(self)
            }
        }
    )*};
}

scalars! {
    Value: "a value", |v| v.clone(), |v| Some(v.clone()), Value::is_null;
    bool: "true or false", |b| (*b).into(), |v| v.as_bool(), |b: &bool| !b;
    u8: "a whole number from 0 to 255", |n| u32::from(*n).into(), |v| whole(v), |n: &u8| *n == 0;
    u32: "a whole number from 0 to 2^32", |n| (*n).into(), |v| whole(v), |_| false;
    usize: "a whole number", |n| (*n).into(), |v| whole(v), |_| false;
    u64: "a whole number from 0 to 2^53", |n| (*n).into(), |v| v.as_id().map(|id| id.0), |_| false;
    Id: "a whole number from 0 to 2^53", |id| (*id).into(), |v| v.as_id(), |_| false;
    f64: "a finite number", |n| (*n).into(), |v| v.as_f64().filter(|n| n.is_finite()), |_| false;
    String: "text", |s| s.as_str().into(), |v| v.as_str().map(Into::into), String::is_empty;
    Name: "text", |s| s.clone().into(), |v| if let Value::Str(s) = v { Some(s.clone()) } else { None }, |s: &Name| s.is_empty();
    Fields: "an object", |f| f.clone().into(), |v| v.as_map().map(|map| Fields::listed(map.to_vec())), Fields::is_empty;
}

fn whole<T: TryFrom<u64>>(value: &Value) -> Option<T> {
    value.as_u64()?.try_into().ok()
}

impl<T: Word> Wire for T {
    fn to_value(&self) -> Value {
        self.word().into()
    }

    from_value_by_parse!();

    fn parse(value: &Value, fault: &mut Fault) -> Option<Self> {
        T::VARIANTS.get(parse_word(value, T::WORDS, fault)?).copied()
    }
}

fn parse_word(value: &Value, words: &[&str], fault: &mut Fault) -> Option<usize> {
    let place = find_word(value, words);
    if place.is_none() {
        fault.expected(&words.iter().fold("one of:".to_owned(), |list, word| list + " " + word));
    }
    place
}

/// Which of `words` a value is, in any letter case.
pub(crate) fn find_word(value: &Value, words: &[&str]) -> Option<usize> {
    let given = value.as_str()?.trim_ascii();
    words.iter().position(|word| given.eq_ignore_ascii_case(word))
}

impl<C> Wire for Time<C> {
    fn to_value(&self) -> Value {
        self.0.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        Wire::from_value(value).map(Self::at)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    from_value_by_parse!();

    fn parse(value: &Value, fault: &mut Fault) -> Option<Self> {
        Some(if value.is_null() { None } else { T::parse(value, fault) })
    }

    fn is_blank(&self) -> bool {
        self.is_none()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn to_value(&self) -> Value {
        let mut items = Vec::with_capacity(self.len());
        self.iter().for_each(|item| items.push(item.to_value()));
        items.into()
    }

    from_value_by_parse!();

    fn parse(value: &Value, fault: &mut Fault) -> Option<Self> {
        let mut items = Vec::new();
        for item in fault.expect(value.as_list(), "a list")? {
            let Some(item) = T::parse(item, fault).filter(|_| !fault.is_noted()) else { break };
            items.push(item);
        }
        Some(items)
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Delivery, fields};

    record! {
        struct Inner {
            how_sent: Delivery,
            count: u8,
        }
    }

    record! {
        struct Outer {
            first_list: Vec<Inner>,
            last: Option<Inner>,
        }
    }

    #[test]
    fn keys_are_camel_case_and_blank_fields_are_left_out() {
        let outer = Outer { first_list: vec![Inner { how_sent: Delivery::Sequenced, count: 0 }], last: None };
        let value = fields! { "firstList" => Value::list([fields! { "howSent" => "sequenced" }]) }.into();
        assert_eq!((outer.to_value(), Outer::from_value(&value)), (value, Ok(outer)));
    }

    #[test]
    fn the_error_is_the_first_and_names_each_key_on_the_way_to_it() {
        let message = |outer: Fields| Outer::from_value(&outer.into()).unwrap_err().message;
        let (good, bad, worse) = (fields! { "count" => 1 }, fields! { "count" => 256 }, fields! { "howSent" => 1 });
        assert_eq!(
            message(fields! { "firstList" => Value::list([good.clone(), bad, worse.clone()]), "last" => 1 }),
            "firstList: count: expected a whole number from 0 to 255"
        );
        assert_eq!(
            message(fields! { "firstList" => Value::list([good]), "last" => worse }),
            "last: howSent: expected one of: reliable unreliable sequenced"
        );
        assert_eq!(message(fields! { "last" => 1 }), "last: expected an object");
    }
}
