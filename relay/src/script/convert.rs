//! QuickJS's values and the core's. What a game hands over has been made plain by `web/lib/storable.js`.

use base64::prelude::{BASE64_STANDARD, Engine};
use baton_internal::{Name, Value, shared_name};
use rquickjs::function::{Args, This};
use rquickjs::object::Property;
use rquickjs::{Array, BigInt, Coerced, Ctx, Exception, Function, Object, Result, Type, TypedArray};

/// Above what `storable.js` lets through, with the lists that carry it.
const LEVELS: usize = 112;

/// Beyond this a whole number is a `BigInt`.
const EXACT: u64 = 1 << 53;

/// The lists that are made in one call. Item by item, QuickJS would move each several times as it grows.
const MADE_AT_ONCE: std::ops::Range<usize> = 2..4096;

/// Call it before [`to_js`].
pub(super) fn prepare(ctx: &Ctx) -> Result<()> {
    let list_of: Function = ctx.eval("(...items) => items")?;
    ctx.store_userdata(list_of).map(drop).map_err(|_| Exception::throw_internal(ctx, "the sandbox is in use"))
}

/// Calls `function` with `values` as its arguments.
pub(super) fn call<'js, 'a>(
    function: &Function<'js>,
    values: impl Iterator<Item = &'a Value>,
) -> Result<rquickjs::Value<'js>> {
    let mut arguments = Args::new(function.ctx().clone(), values.size_hint().0);
    for value in values {
        arguments.push_arg(to_js(function.ctx(), value)?)?;
    }
    arguments.apply(function)
}

pub(super) fn to_js<'js>(ctx: &Ctx<'js>, value: &Value) -> Result<rquickjs::Value<'js>> {
    Ok(match value {
        Value::Bool(truth) => rquickjs::Value::new_bool(ctx.clone(), *truth),
        Value::Int(n) if n.unsigned_abs() > EXACT => BigInt::from_i64(ctx.clone(), *n)?.into_value(),
        Value::UInt(n) => BigInt::from_u64(ctx.clone(), *n)?.into_value(),
        Value::Int(n) => rquickjs::Value::new_number(ctx.clone(), *n as f64),
        Value::Float(n) => rquickjs::Value::new_float(ctx.clone(), *n),
        Value::Str(text) => rquickjs::String::from_str(ctx.clone(), text)?.into_value(),
        Value::Bytes(bytes) => TypedArray::<u8>::new_copy(ctx.clone(), bytes)?.into_value(),
        Value::List(items) if MADE_AT_ONCE.contains(&items.len()) => {
            let list_of = ctx.userdata::<Function>().expect("the context has been prepared");
            call(&list_of, items.iter())?
        }
        Value::List(items) => {
            let list = Array::new(ctx.clone())?;
            for (index, item) in items.iter().enumerate() {
                list.set(index, to_js(ctx, item)?)?;
            }
            list.into_value()
        }
        Value::Map(entries) => {
            let object = Object::new(ctx.clone())?;
            for (key, item) in entries.iter() {
                // Defined and not assigned, so that a player's `__proto__` is a key like any other.
                object.prop(&**key, Property::from(to_js(ctx, item)?).writable().enumerable().configurable())?;
            }
            object.into_value()
        }
        _ => rquickjs::Value::new_null(ctx.clone()),
    })
}

/// Throws when the result would take more than `allowance` bytes, which QuickJS's own count does not see.
pub(super) fn from_js(value: &rquickjs::Value, allowance: usize) -> Result<Value> {
    Reader { allowance }.value(value, LEVELS)
}

/// Borrowing an array's memory would take `unsafe`, and reading it byte by byte is ten times slower than this.
pub(super) fn bytes_of(array: &Object) -> Result<Vec<u8>> {
    let text: String = array.get::<_, Function>("toBase64")?.call((This(array.clone()),))?;
    BASE64_STANDARD.decode(text).map_err(|error| Exception::throw_type(array.ctx(), &error.to_string()))
}

struct Reader {
    allowance: usize,
}

impl Reader {
    fn spend(&mut self, ctx: &Ctx, bytes: usize) -> Result<()> {
        let left = self.allowance.checked_sub(bytes);
        self.allowance = left.ok_or_else(|| Exception::throw_internal(ctx, "out of memory"))?;
        Ok(())
    }

    fn value(&mut self, value: &rquickjs::Value, levels: usize) -> Result<Value> {
        let ctx = value.ctx();
        if let Some(number) = value.as_number() {
            return Ok(number.into());
        }
        if let Some(text) = value.as_string() {
            return self.text(text).map(Value::Str);
        }
        if let Some(list) = value.as_array().filter(|_| levels > 0) {
            return self.list(list, levels - 1);
        }
        match (value.type_of(), value.as_object()) {
            (Type::Undefined | Type::Null, _) => Ok(Value::Null),
            (Type::Bool, _) => value.get().map(Value::Bool),
            (Type::BigInt, _) => {
                let digits = value.get::<Coerced<String>>()?.0;
                let parsed = digits.parse::<i64>().map(Value::from).or(digits.parse::<u64>().map(Value::from));
                parsed.map_err(|_| Exception::throw_type(ctx, "an integer of over 64 bits cannot be sent"))
            }
            (Type::Object, Some(array)) if array.is_typed_array::<u8>() => {
                self.spend(ctx, array.get("length")?).and_then(|()| bytes_of(array)).map(Value::from)
            }
            (Type::Object | Type::Proxy, Some(object)) if levels > 0 => self.map(object, levels - 1),
            (kind, _) => Err(Exception::throw_type(ctx, &format!("this {kind} cannot be sent"))),
        }
    }

    fn text(&mut self, text: &rquickjs::String) -> Result<Name> {
        let bytes = text.clone().to_cstring()?;
        self.spend(text.ctx(), bytes.len())?;
        let bytes = bytes.as_bytes();
        Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), shared_name))
    }

    fn list(&mut self, list: &Array, levels: usize) -> Result<Value> {
        let length = list.len();
        self.spend(list.ctx(), length.saturating_mul(size_of::<Value>()))?;
        let mut items = Vec::with_capacity(length);
        for index in 0..length {
            items.push(self.value(&list.get(index)?, levels)?);
        }
        Ok(items.into())
    }

    fn map(&mut self, object: &Object, levels: usize) -> Result<Value> {
        let mut entries: Vec<(Name, Value)> = Vec::new();
        for entry in object.props::<rquickjs::String, rquickjs::Value>() {
            let (key, item) = entry?;
            if !item.is_undefined() {
                self.spend(object.ctx(), size_of::<(Name, Value)>())?;
                entries.push((self.text(&key)?, self.value(&item, levels)?));
            }
        }
        Ok(Value::Map(entries.into()))
    }
}
