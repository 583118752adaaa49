//! Enums that are one of a few words on the wire and in JavaScript.

/// An enum that [`words!`] has declared.
pub trait Word: Copy + 'static {
    /// Every variant.
    const VARIANTS: &[Self];

    /// Their words, in the same order.
    const WORDS: &[&str];

    /// This variant's word.
    fn word(self) -> &'static str;
}

/// Declares an enum with a word for each variant.
macro_rules! words {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident { $($(#[$variant_attribute:meta])* $variant:ident = $word:literal,)* }
    ) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        $(#[$attribute])*
        $visibility enum $name { $($(#[$variant_attribute])* $variant,)* }

        impl $name {
            /// The word for this on the wire and in JavaScript.
            pub fn as_str(self) -> &'static str {
                <Self as $crate::model::words::Word>::WORDS[self as usize]
            }
        }

        impl $crate::model::words::Word for $name {
            const VARIANTS: &[Self] = &[$(Self::$variant),*];
            const WORDS: &[&str] = &[$($word),*];

            fn word(self) -> &'static str {
                self.as_str()
            }
        }
    };
}

pub(crate) use words;
