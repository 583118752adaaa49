//! Turns a list of functions into calls that cross to or from a script. A call is a number and a list of arguments.

use std::marker::PhantomData;

use crate::{Result, Value, Wire};

/// A call that is ready to cross, and whose answer is a `T`.
pub(super) struct Call<T = ()> {
    pub number: u32,
    pub arguments: Value,
    pub answer: PhantomData<T>,
}

impl<T> Call<T> {
    /// The request for a hook.
    pub fn request(&self, updates: Value) -> Value {
        let arguments = self.arguments.as_list().unwrap_or_default().iter().cloned();
        Value::List([self.number.into(), updates].into_iter().chain(arguments).collect())
    }
}

/// Reads a list item by item. Past its end every item is `Null`.
pub(super) struct Arguments<'a>(std::slice::Iter<'a, Value>);

impl<'a> Arguments<'a> {
    pub fn of(list: &'a Value) -> Self {
        Self(list.as_list().unwrap_or_default().iter())
    }

    pub fn take<T: Wire>(&mut self) -> Result<T> {
        T::from_value(self.0.next().unwrap_or(&Value::Null))
    }
}

impl Wire for () {
    fn to_value(&self) -> Value {
        Value::Null
    }

    fn from_value(_: &Value) -> Result<Self> {
        Ok(())
    }
}

/// One function of a list, as its source has it.
#[cfg(test)]
pub(super) struct Signature {
    pub doc: &'static [&'static str],
    pub name: &'static str,
    pub arguments: &'static str,
    pub answer: &'static str,
}

/// Numbers the functions of a list in order.
macro_rules! numbered {
    ($($(#[doc = $doc:literal])* fn $name:ident($($arguments:tt)*) $(-> $answer:ty)?;)*) => {
        #[allow(non_camel_case_types, reason = "each is named after its function")]
        pub(in crate::script) enum Number { $($name,)* }

        #[cfg(test)]
        pub(in crate::script) const SIGNATURES: &[$crate::script::lists::Signature] = &[$(
            $crate::script::lists::Signature {
                doc: &[$($doc),*],
                name: stringify!($name),
                arguments: stringify!($($arguments)*),
                answer: stringify!($($answer)?),
            },
        )*];
    };
}

/// Functions that the script implements. Each becomes a function that makes its [`Call`].
macro_rules! to_script {
    ($($(#[doc = $doc:literal])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $answer:ty)?;)*) => {
        $crate::script::lists::numbered! { $($(#[doc = $doc])* fn $name($($argument: $type),*) $(-> $answer)?;)* }

        $(
            $(#[doc = $doc])*
            pub(in crate::script) fn $name($($argument: &$type),*) -> $crate::script::lists::Call$(<$answer>)? {
                let arguments = $crate::Value::List([$($crate::Wire::to_value($argument)),*].into());
                $crate::script::lists::Call { number: Number::$name as u32, arguments, answer: Default::default() }
            }
        )*
    };
}

/// Functions that the script calls. They become the trait `Commands`.
macro_rules! from_script {
    ($($(#[doc = $doc:literal])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $answer:ty)?;)*) => {
        $crate::script::lists::numbered! { $($(#[doc = $doc])* fn $name($($argument: $type),*) $(-> $answer)?;)* }

        pub(in crate::script) trait Commands {
            $($(#[doc = $doc])* fn $name(&mut self, $($argument: $type),*) -> $crate::Result$(<$answer>)?;)*

            /// Runs the command with this number.
            fn dispatch(&mut self, number: u32, arguments: &$crate::Value) -> $crate::Result<$crate::Value> {
                let mut arguments = $crate::script::lists::Arguments::of(arguments);
                $(if number == Number::$name as u32 {
                    return self.$name($(arguments.take::<$type>()?),*).map(|answer| $crate::Wire::to_value(&answer));
                })*
                Err($crate::Error::invalid(format!("there is no command {number}")))
            }
        }
    };
}

pub(super) use {from_script, numbered, to_script};
