//! Carries out what a running hook asks of the world.

use std::cell::RefCell;
use std::mem::take;

use super::boundary::commands::{Commands, Number};
use super::boundary::{Numbers, Patch, Patches, Rewound};
use super::engine::pack;
use super::lists::Arguments;
use super::mirror::{Mirror, Noted};
use super::patch;
use crate::{
    Error, FieldPatch, Fields, Id, Keep, Label, Name, Relevancy, Request, Result, SendOptions, SpawnOptions, Value,
    Wire, World,
};

/// The commands that `step` may give.
const IN_STEP: [Number; 12] = [
    Number::assigned,
    Number::discard,
    Number::set,
    Number::add,
    Number::patch,
    Number::refuse,
    Number::spawn,
    Number::despawn,
    Number::random,
    Number::effect,
    Number::blame,
    Number::resend,
];

/// The world of the running hook, and what its script holds of it.
struct Loan {
    world: World,
    mirror: Mirror,
}

thread_local! {
    /// A script engine keeps its callbacks for good, so they cannot borrow the world. It waits here.
    static LENT: RefCell<Option<Loan>> = const { RefCell::new(None) };
}

/// Lets [`obey`] reach `world` while `hook` runs.
pub(super) fn lend<T>(world: &mut World, mirror: &mut Mirror, hook: impl FnOnce() -> T) -> T {
    let outer = LENT.replace(Some(Loan { world: take(world), mirror: take(mirror) }));
    let outcome = hook();
    if let Some(loan) = LENT.replace(outer) {
        (*world, *mirror) = (loan.world, loan.mirror);
    }
    outcome
}

/// Runs what a hook has left for later, such as the jobs of its promises. That is no part of the hook, so it gets no world.
pub fn after_hook<T>(jobs: impl FnOnce() -> T) -> T {
    let (loan, outcome) = (LENT.take(), jobs());
    LENT.set(loan);
    outcome
}

/// Runs the command in a script's request on the world of the running hook, and returns the reply.
pub fn obey(request: &Value) -> Value {
    let (outcome, updates) = LENT.with_borrow_mut(|loan| match loan {
        Some(loan) => (loan.obey(request), loan.mirror.take_updates()),
        None => (Err(Error::invalid("the world can be used only while a hook that is given it runs")), Value::Null),
    });
    Value::List([pack(outcome), updates].into())
}

impl Loan {
    fn obey(&mut self, request: &Value) -> Result<Value> {
        let mut request = Arguments::of(request);
        let number = request.take()?;
        if self.world.is_stepping() && !IN_STEP.map(|command| command as u32).contains(&number) {
            return Err(Error::invalid(
                "step can only set, spawn, despawn and fire effects, since pages run it too: do this in tick",
            ));
        }
        self.dispatch(number, &request.take()?)
    }

    fn store(&mut self, noted: Noted) -> Result {
        let Some((update, constrained)) = noted else { return Ok(()) };
        if constrained {
            // The mirror learns of rounding later, since this hook may still hold the object that it would replace.
            self.world.mark_stale(update.id);
        }
        self.world.write(update, false)
    }

    /// Makes a change that reaches an entity's children too.
    fn change_family(&mut self, id: Id, change: impl FnOnce(&mut World) -> Result) -> Result {
        let family = self.world.family(id);
        change(&mut self.world)?;
        family.into_iter().for_each(|member| self.mirror.describe(&self.world, member));
        Ok(())
    }
}

/// The rows of `numbers`, in runs that are for one entity.
fn by_entity(numbers: &Numbers) -> impl Iterator<Item = (Id, &[[Value; 3]])> {
    let runs = numbers.as_list().unwrap_or_default().as_chunks().0.chunk_by(|a: &[Value; 3], b| a[0] == b[0]);
    runs.filter_map(|rows| Some((rows[0][0].as_id()?, rows)))
}

impl Commands for Loan {
    fn assigned(&mut self, numbers: Numbers, patches: Patches) -> Result {
        // It goes on after an error, since the script's mirror holds the later changes too.
        let (mut outcome, mut refused) = (Ok(()), Vec::new());
        for (id, rows) in by_entity(&numbers) {
            let noted = self.mirror.note_numbers(id, rows)?;
            outcome = outcome.and_then(|()| self.store(noted)).inspect_err(|_| refused.push(id));
        }
        for [id, patch] in patches.as_list().unwrap_or_default().as_chunks().0 {
            let id = Id::from_value(id)?;
            let noted = self.mirror.note_patch(id, patch)?;
            outcome = outcome.and_then(|()| self.store(noted)).inspect_err(|_| refused.push(id));
        }
        refused.into_iter().for_each(|id| self.mirror.refresh(&self.world, id));
        outcome
    }

    fn discard(&mut self, numbers: Numbers) -> Result {
        for (id, rows) in by_entity(&numbers) {
            let names = self.mirror.note_numbers(id, rows)?.map(|(update, _)| update.names().cloned().collect());
            self.mirror.refresh_fields(&self.world, id, &names.unwrap_or_else(Vec::new));
        }
        Ok(())
    }

    fn set(&mut self, id: Id, patch: Patch, teleport: bool) -> Result {
        let update = patch::read(id, self.world.fields(id), &patch)?;
        let names: Vec<Name> = update.names().cloned().collect();
        self.world.write(update, teleport)?;
        self.mirror.refresh_fields(&self.world, id, &names);
        Ok(())
    }

    fn add(&mut self, id: Id, field: Name, amount: f64) -> Result {
        self.world.add(id, &field, amount)?;
        self.mirror.refresh_fields(&self.world, id, &[field]);
        Ok(())
    }

    fn patch(&mut self, id: Id, change: FieldPatch, in_place: bool) -> Result {
        let before = self.world.fields(id).get(&change.field).cloned();
        self.world.apply_patch(id, change.clone())?;
        if !(in_place && self.mirror.follow_patch(&self.world, id, &change, before)) {
            self.mirror.refresh_fields(&self.world, id, &[change.field]);
        }
        Ok(())
    }

    fn refuse(&mut self, error: Error) -> Result {
        self.world.tolerate(error)
    }

    fn spawn(&mut self, kind: Name, state: Patch, options: SpawnOptions) -> Result<Id> {
        let state = patch::read(Id::default(), &Fields::new(), &state)?.set;
        let taken = options.key.as_deref().is_some_and(|key| self.world.entity(crate::keyed_id(key)).is_some());
        let id = self.world.spawn(&kind, state, options)?;
        if !taken {
            self.mirror.refresh(&self.world, id);
        }
        Ok(id)
    }

    fn despawn(&mut self, id: Id) -> Result {
        self.change_family(id, |world| world.despawn(id))
    }

    fn give(&mut self, id: Id, to: Option<Id>) -> Result {
        self.change_family(id, |world| world.give(id, to))
    }

    fn set_parent(&mut self, id: Id, parent: Option<Id>) -> Result {
        self.change_family(id, |world| world.set_parent(id, parent))
    }

    fn set_relevancy(&mut self, id: Id, relevancy: Relevancy) -> Result {
        self.world.set_relevancy(id, relevancy)
    }

    fn send(&mut self, name: Name, payload: Value, options: SendOptions) -> Result {
        self.world.send(&name, payload, options)
    }

    fn after(&mut self, seconds: f64, name: Name, payload: Value) -> Result {
        self.world.after(seconds, &name, payload)
    }

    fn random(&mut self) -> Result<f64> {
        Ok(self.world.random())
    }

    fn effect(&mut self, name: Name, payload: Value) -> Result {
        self.world.effect(&name, payload)
    }

    fn blame(&mut self, player: Id) -> Result {
        self.world.blame(Some(player));
        Ok(())
    }

    fn as_seen_by(&mut self, player: Id) -> Result<Vec<Rewound>> {
        Ok(self.world.as_seen_by(player).into_iter().map(|seen| Rewound { id: seen.id, state: seen.state }).collect())
    }

    fn kick(&mut self, player: Id, reason: String) -> Result {
        self.world.kick(player, &reason);
        Ok(())
    }

    fn close(&mut self, reason: String) -> Result {
        self.world.close(&reason);
        Ok(())
    }

    fn set_team(&mut self, player: Id, team: Option<Label>) -> Result {
        self.world.request(Request::Team { team: team.unwrap_or_default(), player: Some(player) })
    }

    fn start(&mut self) -> Result {
        self.world.request(Request::Start {})
    }

    fn return_to_lobby(&mut self) -> Result {
        self.world.request(Request::Lobby {})
    }

    fn change_scene(&mut self, scene: Label) -> Result {
        self.world.request(Request::Scene { scene })
    }

    fn configure(&mut self, settings: Fields) -> Result {
        self.world.request(Request::Configure { settings })
    }

    fn score(&mut self, board: Name, player: Id, value: f64, keep: Option<Keep>) -> Result {
        self.world.score(&board, player, value, keep.unwrap_or_default())
    }

    fn post(&mut self, name: Name, payload: Value) -> Result {
        self.world.post(&name, payload)
    }

    fn resend(&mut self) -> Result {
        self.mirror.distrust();
        Ok(())
    }
}
