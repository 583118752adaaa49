//! What can be declared of one field, and how that rounds its values.

use crate::model::convert::record;
use crate::model::words::words;
use crate::{Code, Error, Result, Value};

words! {
    /// How a field is drawn between two samples.
    #[non_exhaustive]
    pub enum Blend {
        /// It keeps the old value until the new one is due.
        #[default]
        Step = "step",
        /// Along a line: a number, or a list or object of numbers.
        Linear = "linear",
        /// Along the short arc of [`Declaration::period`].
        Angle = "angle",
        /// Along the short arc between two rotations of four numbers.
        Quaternion = "quaternion",
    }
}

words! {
    /// Who is sent a field, among those who see its entity.
    #[non_exhaustive]
    pub enum Audience {
        /// Everyone.
        #[default]
        All = "all",
        /// Only the owner.
        Owner = "owner",
        /// Everyone but the owner.
        Others = "others",
        /// No player.
        Rules = "rules",
    }
}

words! {
    /// Who writes a field in a room with rules.
    #[non_exhaustive]
    pub enum Writer {
        /// Only the rules.
        #[default]
        Rules = "rules",
        /// The entity's owner too; for shared state, any player.
        Owner = "owner",
    }
}

record! {
    /// Hints about one field. Start from `default()` or [`range`](Self::range).
    #[non_exhaustive]
    pub struct Declaration {
        /// Smaller numbers are raised to this.
        pub min: Option<f64>,
        /// Larger numbers are lowered to this.
        pub max: Option<f64>,
        /// Numbers are rounded to a multiple of this. With a range, they take only the bytes they need.
        pub step: Option<f64>,
        /// How it is drawn. By default `x`, `y` and `z` are linear and all others step.
        pub blend: Option<Blend>,
        /// A full turn of an angle; 2π by default.
        pub period: Option<f64>,
        /// Who is sent it.
        pub audience: Audience,
        /// Whether only the first value counts.
        pub initial: bool,
        /// Who writes it in a room with rules.
        pub writer: Writer,
        /// For input: the numbers so marked form one vector, cut to length 1 if it is longer.
        /// A marked list or object is a vector of its own.
        pub normalize: bool,
    }
}

pub(super) static UNDECLARED: Declaration = Declaration {
    min: None,
    max: None,
    step: None,
    blend: None,
    period: None,
    audience: Audience::All,
    initial: false,
    writer: Writer::Rules,
    normalize: false,
};

/// The evenly spaced numbers that a field with a range and a step can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Grid {
    min: f64,
    step: f64,
    last: f64,
}

impl Grid {
    pub fn bytes(&self) -> u8 {
        (64 - (self.last as u64 | 1).leading_zeros()).div_ceil(8) as u8
    }

    pub fn index(&self, number: f64) -> u64 {
        // Here and below, a cast takes the place of `round` and `floor`, which are slow calls on x86-64.
        let steps = ((number - self.min) / self.step).max(0.0).min(self.last);
        (steps as i64 + i64::from(steps - steps as i64 as f64 >= 0.5)) as u64
    }

    pub fn number(&self, index: u64) -> f64 {
        multiple(self.min, index as f64, self.step)
    }
}

/// `min + count * step`, divided rather than multiplied where that keeps 3 × 0.1 at 0.3.
fn multiple(min: f64, count: f64, step: f64) -> f64 {
    let per_unit = 1.0 / step;
    if per_unit == per_unit as i64 as f64 { (min * per_unit + count) / per_unit } else { min + count * step }
}

impl Declaration {
    /// Numbers from `min` to `max`, in steps of `step`.
    pub fn range(min: f64, max: f64, step: f64) -> Self {
        Self { min: Some(min), max: Some(max), step: Some(step), ..Self::default() }
    }

    /// The same, drawn with `blend`.
    #[must_use]
    pub fn blended(self, blend: Blend) -> Self {
        Self { blend: Some(blend), ..self }
    }

    /// The same, sent only to `audience`.
    #[must_use]
    pub fn seen_by(self, audience: Audience) -> Self {
        Self { audience, ..self }
    }

    /// The same, written by `writer`.
    #[must_use]
    pub fn written_by(self, writer: Writer) -> Self {
        Self { writer, ..self }
    }

    /// The same, as part of an input vector.
    #[must_use]
    pub fn normalized(self) -> Self {
        Self { normalize: true, ..self }
    }

    pub(crate) fn without_step(&self) -> Self {
        Self { step: None, ..self.clone() }
    }

    pub(crate) fn turn(&self) -> f64 {
        self.period.unwrap_or(std::f64::consts::TAU)
    }

    pub(crate) fn blend_of(&self, name: &str) -> Blend {
        self.blend.unwrap_or(if matches!(name, "x" | "y" | "z") { Blend::Linear } else { Blend::Step })
    }

    pub(crate) fn grid(&self) -> Option<Grid> {
        let (min, step) = (self.min?, self.step?);
        // The margin keeps a maximum that lies on the grid but divides to just under a whole number.
        Some(Grid { min, step, last: ((self.max? - min) / step + 1e-6) as i64 as f64 })
    }

    pub(super) fn check(&self) -> Result {
        let numbers = [self.min, self.max, self.step, self.period];
        let fault = if numbers.into_iter().flatten().any(|n| n.is_nan() || n.abs() > 1e15) {
            "its numbers must lie within ±10^15"
        } else if [self.step, self.period].into_iter().flatten().any(|n| n < 1e-12) {
            "step and period must be positive"
        } else if self.min.zip(self.max).is_some_and(|(min, max)| min > max) {
            "min is above max"
        } else if self.grid().is_some_and(|grid| grid.last >= 2f64.powi(48)) {
            "the range has more than 2^48 steps"
        } else {
            return Ok(());
        };
        Err(Error::new(Code::Fields, fault))
    }

    /// The value as it is stored: within the range and on a step.
    pub(crate) fn conform(&self, value: &Value) -> Result<Value> {
        if self.min.is_none() && self.max.is_none() && self.step.is_none() {
            return Ok(value.clone());
        }
        let round = |value: &Value| value.as_f64().map_or(Value::Null, |n| self.round(n).into());
        match value {
            Value::List(_) | Value::Map(_) if value.children().all(|v| v.as_f64().is_some()) => {
                Ok(value.map_children(&mut |_, child| round(child)))
            }
            _ if value.as_f64().is_some() => Ok(round(value)),
            _ => Err(Error::invalid("it is declared as a number")),
        }
    }

    /// The value within the range, but not rounded to a step.
    pub(crate) fn limited(&self, value: &Value) -> Value {
        Self { step: None, ..self.clone() }.conform(value).unwrap_or_default()
    }

    fn round(&self, mut n: f64) -> f64 {
        if let (Some(Blend::Angle), Some(min), Some(max)) = (self.blend, self.min, self.max)
            && !(min..=max).contains(&n)
        {
            // An angle outside the range may be a whole turn away from one inside it.
            // `rem_euclid` would add a kilobyte of 128-bit division to the browser's download.
            let wrapped = (n - ((n - min) / self.turn()).floor() * self.turn()).max(min);
            if wrapped <= max || wrapped - max < min + self.turn() - wrapped {
                n = wrapped;
            } else {
                n = min;
            }
        }
        if let Some(grid) = self.grid() {
            return grid.number(grid.index(n));
        }
        if let Some(step) = self.step.filter(|step| (n / step).abs() < 1e15) {
            n = multiple(0.0, (n / step).round(), step);
        }
        n.max(self.min.unwrap_or(f64::MIN)).min(self.max.unwrap_or(f64::MAX))
    }
}
