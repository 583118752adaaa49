//! Declares a JavaScript object once, for Rust to call and for TypeScript to check.

use wasm_bindgen::prelude::*;

/// A string, lent for one call.
pub type Text<'a> = &'a str;
/// A string that JavaScript already holds.
pub type HeldText<'a> = &'a JsValue;
/// A view of wasm memory, valid for one call.
pub type Bytes<'a> = &'a [u8];
/// Bytes that JavaScript returns, or is given a copy of.
pub type OwnedBytes = Vec<u8>;

/// What TypeScript makes of the Rust types that an [`interface`] names.
#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = "type f64 = number;
type u16 = number;
type bool = boolean;
type Option<T> = T | undefined;
type Text = string;
type HeldText = string;
type Bytes = Uint8Array<ArrayBuffer>;
type OwnedBytes = Uint8Array<any>;";

/// An imported type with methods, and the TypeScript interface that its JavaScript class implements.
macro_rules! interface {
    (
        #[doc = $summary:literal]
        $name:ident as $typescript:literal {
            $($(#[doc = $doc:literal])* fn $method:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*
        }
    ) => {
        #[wasm_bindgen]
        extern "C" {
            #[doc = $summary]
            #[wasm_bindgen(typescript_type = $typescript)]
            pub type $name;

            $(
                #[wasm_bindgen(method)]
                fn $method(this: &$name, $($argument: $type),*) $(-> $result)?;
            )*
        }

        #[wasm_bindgen(typescript_custom_section)]
        const INTERFACE: &str = concat!(
            "/**", $summary, " */\nexport interface ", $typescript, " {\n",
            $(
                $("    /**", $doc, " */\n",)*
                "    ", stringify!($method), "(", stringify!($($argument: $type),*), "): ",
                $crate::session::interface::returned!($($result)?), ";\n",
            )*
            "}",
        );
    };
}

#[cfg(target_arch = "wasm32")]
macro_rules! returned {
    () => {
        "void"
    };
    ($type:ty) => {
        stringify!($type)
    };
}

pub(super) use interface;
#[cfg(target_arch = "wasm32")]
pub(super) use returned;
