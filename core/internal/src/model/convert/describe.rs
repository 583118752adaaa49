//! The macros that declare a struct or an enum together with its value form.

/// A struct whose value form is an object.
macro_rules! record {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty,)*
        }
    ) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $type,)*
        }

        impl $name {
            pub(crate) const KEYS: $crate::model::convert::keys::Keys = $crate::model::convert::keys::keys!($($field)*);
        }

        impl $crate::Wire for $name {
            fn to_value(&self) -> $crate::Value {
                let mut object = $crate::model::convert::object::ObjectWriter::new(Self::KEYS);
                $(object.field(&self.$field);)*
                object.finish()
            }

            $crate::model::convert::from_value_by_parse!();

            fn parse(value: &$crate::Value, fault: &mut $crate::Fault) -> Option<Self> {
                let mut object = $crate::model::convert::object::ObjectReader::new(value, Self::KEYS, fault);
                Some(Self { $($field: object.field(),)* })
            }
        }
    };
}

/// An enum whose value form is an object with the variant's name under `op`.
macro_rules! operations {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$variant_attribute:meta])* $variant:ident = $op:literal { $($field:ident: $type:ty),* $(,)? },)*
        }
    ) => {
        #[derive(Clone, Debug, PartialEq)]
        $(#[$attribute])*
        $visibility enum $name { $($(#[$variant_attribute])* $variant { $($field: $type),* },)* }

        impl $name {
            #[allow(dead_code, reason = "tests check some lists against the manual")]
            pub(crate) const OPS: &[&str] = &[$($op),*];

            /// Reads an operation; `None` is one that this version does not know.
            pub fn read(value: &$crate::Value) -> $crate::Result<Option<Self>> {
                use $crate::model::convert::{keys::keys, object::ObjectReader};
                $crate::Fault::checked(|fault| {
                    let mut object = ObjectReader::new(value, keys!(), fault);
                    Some(match value.get("op").as_str().unwrap_or_default() {
                        $($op => {
                            object.go_on_with(keys!($($field)*));
                            Some(Self::$variant { $($field: object.field()),* })
                        })*
                        _ => None,
                    })
                })
            }
        }

        impl $crate::Wire for $name {
            fn to_value(&self) -> $crate::Value {
                use $crate::model::convert::{keys::keys, object::ObjectWriter};
                let mut object = ObjectWriter::new(keys!());
                match self {
                    $(Self::$variant { $($field),* } => {
                        object.begin_operation($op, keys!($($field)*));
                        $(object.field($field);)*
                    })*
                }
                object.finish()
            }

            fn from_value(value: &$crate::Value) -> $crate::Result<Self> {
                Self::read(value)?.ok_or_else(|| {
                    let op = $crate::model::error::clip(value.get("op").as_str().unwrap_or_default(), 32);
                    $crate::Error::invalid(format!("unknown op \"{op}\""))
                })
            }
        }
    };
}

pub(crate) use {operations, record};
