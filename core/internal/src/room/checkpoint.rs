//! A room's parts as a checkpoint, and back, so that a room outlives its process.
//!
//! No change counts are kept. A resume sends every value again anyway, so a restored entity starts
//! its count afresh and every session starts at a baseline of 0.

use super::entities::{Entities, Entity};
use super::formats::checkpoint::{
    EndedSeat, SavedAudience, SavedDuty, SavedEntity, SavedHash, SavedRoom, SavedRules, SavedSeat, damaged,
};
use super::ledger::Ledger;
use super::lobby::Lobby;
use super::replicate::Replicator;
use super::roster::{Roster, Seat};
use super::rules_port::RulesPort;
use super::state::State;
use crate::model::id::BLOCK;
use crate::rules::duty::{Duty, Papers};
use crate::{Code, Id, Limits, Player, Presence, Result, RoomTime, Update, Wire};

/// More terms than a room can have had since its checkpoint, so that no commit from then is taken for a new one.
const LOST_TERMS: u64 = 1 << 20;

fn convert<A, B: From<A>>(items: impl IntoIterator<Item = A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

pub(super) fn save(
    now: RoomTime,
    state: &State,
    (replicator, port): (&Replicator, Option<&RulesPort>),
    ledger: &Ledger,
) -> SavedRoom {
    // Only a room that has stopped knows which messages will never be delivered.
    let exact = state.lobby.closed().is_some_and(|error| error.code == Code::Restart);
    let save_seat = |(id, seat): (Id, &Seat)| {
        let away = state.roster.player(id).is_some_and(|player| player.presence == Presence::Away);
        let (last_input, inputs) = port.map(|port| port.inputs_of(id)).unwrap_or_default();
        let mut session = replicator.peer(id).filter(|_| exact).and_then(|peer| peer.save(state));
        session.iter_mut().for_each(|session| session.hidden = seat.hidden);
        SavedSeat {
            id,
            key: seat.key.map(SavedHash),
            kept_until: seat.away.filter(|_| away).map(|(_, until)| until),
            dormant: seat.dormant,
            named_by_token: seat.named_by_token,
            server: seat.server,
            spawned: seat.spawned,
            fields: seat.fields.clone(),
            rules: seat.rules,
            last_input,
            inputs: convert(inputs),
            session,
        }
    };
    let save_rules = |port: &RulesPort| {
        // A visitor who waits for its saved data starts its join again.
        let loading = ledger.waits.iter().filter_map(|(&id, wait)| {
            let (player, papers) = (state.roster.member(id)?.clone().into(), wait.papers.clone()?.into());
            Some(SavedDuty::Join { player, papers, opens: false })
        });
        let ((term, consumed), waiting) =
            (port.progress(), port.waiting().filter_map(|duty| save_duty(duty.clone(), exact)).chain(loading));
        let (cast, papers) = port.cast().cloned().map(|(player, papers)| (player.into(), papers.into())).unzip();
        SavedRules { epoch: term, consumed, waiting: waiting.collect(), cast, papers, fingerprint: port.fingerprint() }
    };
    SavedRoom {
        time: now,
        info: state.info().clone().into(),
        schema: state.entities.schema().clone(),
        password: state.lobby.password().map(SavedHash),
        ended: state
            .roster
            .ended()
            .map(|(key, why)| EndedSeat { key: SavedHash(*key), reason: why.clone().into() })
            .collect(),
        players: convert(state.roster.players().cloned()),
        visitors: convert(state.roster.visitors().cloned()),
        provisional: state.lobby.is_provisional(),
        visited_at: state.lobby.visited_at(),
        kept_until: None,
        awaited: Vec::new(),
        seats: state.roster.seats().map(save_seat).collect(),
        entities: state.entities.top_down().map(|entity| save_entity(entity, ledger)).collect(),
        epoch: state.entities.epoch(),
        rules: port.map(save_rules).unwrap_or_default(),
    }
}

fn save_entity(entity: &Entity, ledger: &Ledger) -> SavedEntity {
    // Saved data is stored once, by itself, so that what is deleted there is gone.
    let is_elsewhere = entity.id.is_saved() && entity.meta.owner.is_some_and(|it| ledger.holdings.contains_key(&it));
    SavedEntity {
        meta: entity.meta.clone().into(),
        // Nothing moves while the room is down.
        update: Update { rest: true, ..entity.record.since(entity.id, 0, &|_| !is_elsewhere) }.into(),
        last_writer: entity.data.last_writer,
        forgot_removals: entity.floor > 0,
        follows_host: entity.data.follows_host,
        private: entity
            .data
            .private
            .iter()
            .cloned()
            .map(|(field, audience)| SavedAudience { field, audience })
            .collect(),
    }
}

fn save_duty(duty: Duty, exact: bool) -> Option<SavedDuty> {
    Some(match duty {
        Duty::Join { player, papers, opens, .. } => {
            SavedDuty::Join { player: player.into(), papers: papers.into(), opens }
        }
        Duty::Player { player } => SavedDuty::Player { player: player.into() },
        Duty::Leave { player, reason } => SavedDuty::Leave { player: player.into(), reason: reason.into() },
        Duty::Command { player, request } if exact => SavedDuty::Command { player, request: request.to_value() },
        Duty::Message { message, to, seen } if exact => SavedDuty::Message { message: message.into(), to, seen },
        // After a crash, nobody knows whether these were carried out.
        Duty::Command { .. } | Duty::Message { .. } => return None,
        // A restored room finds out anew whether it is deserted, and the others are part of any snapshot.
        Duty::Close {} | Duty::Start { .. } | Duty::Stop {} | Duty::Room { .. } => return None,
        // Its caller has had no answer, and asks again.
        Duty::Backend { .. } => return None,
        // The player keeps the papers that the rules know.
        Duty::Return { .. } => return None,
        // It is handed its players' saved data anew.
        Duty::Saved { .. } | Duty::Refusals { .. } => return None,
        Duty::Write { .. } | Duty::Patch { .. } | Duty::Input { .. } | Duty::LooseInput { .. } => return None,
    })
}

fn restore_duty(duty: SavedDuty) -> Duty {
    match duty {
        SavedDuty::Join { player, papers, opens } => Duty::Join {
            papers: Papers { player: player.id, ..papers.into() },
            player: player.into(),
            opens,
            trial: false,
            saved: None,
        },
        SavedDuty::Player { player } => Duty::Player { player: player.into() },
        SavedDuty::Leave { player, reason } => Duty::Leave { player: player.into(), reason: reason.into() },
        SavedDuty::Command { player, request } => Duty::Command { player, request: Wire::from_value(&request).ok() },
        SavedDuty::Message { message, to, seen } => Duty::Message { message: message.into(), to, seen },
    }
}

/// Returns the room's state, in which nobody is connected, and fills a new `replicator` and `port`.
pub(super) fn restore(
    saved: SavedRoom,
    limits: Limits,
    (replicator, mut port): (&mut Replicator, Option<&mut RulesPort>),
    mut new_stream: impl FnMut() -> u64,
) -> Result<State> {
    let (now, mut roster) = (saved.time, Roster::default());
    convert::<_, Player>(saved.players).into_iter().for_each(|player| roster.insert(player));
    convert::<_, Player>(saved.visitors).into_iter().for_each(|visitor| roster.insert_visitor(visitor));
    saved.ended.into_iter().rev().for_each(|seat| roster.remember(seat.key.0, seat.reason.into()));
    let kept_until = now + limits.seat_kept;
    let mut entities = Entities::new(saved.schema, limits, saved.epoch);
    saved.entities.into_iter().for_each(|entity| restore_entity(&mut entities, entity));
    let mut lobby = Lobby::restored(saved.info.into(), saved.password.map(|hash| hash.0));
    lobby.set_provisional(saved.provisional);
    saved.visited_at.into_iter().for_each(|at| lobby.begin_persisting(at));
    let mut state = State { lobby, roster, entities, tick: 0 };

    for saved in saved.seats {
        state.roster.member(saved.id).ok_or_else(|| damaged("a seat has no player"))?;
        let seat = Seat {
            key: saved.key.map(|hash| hash.0),
            away: Some((if saved.dormant { RoomTime::LONG_AGO } else { now }, saved.kept_until.unwrap_or(kept_until))),
            dormant: saved.dormant,
            named_by_token: saved.named_by_token,
            server: saved.server,
            spawned: saved.spawned,
            fields: saved.fields,
            rules: saved.rules,
            hidden: saved.session.as_ref().is_some_and(|session| session.hidden),
            ..Seat::default()
        };
        state.roster.insert_seat(saved.id, seat);
        if !saved.dormant {
            replicator.add(now, &state, saved.id, saved.session.as_ref().map(|session| (session, new_stream())));
        }
        if let Some(port) = &mut port {
            port.restore_inputs(saved.id, saved.last_input, convert(saved.inputs));
        }
    }
    if state.info().host.is_some_and(|host| state.roster.seat(host).is_none()) {
        return Err(damaged("the host has no seat"));
    }
    if let Some(port) = port {
        let SavedRules { epoch: term, consumed, waiting, cast, papers, fingerprint } = saved.rules;
        let papers = convert(papers).into_iter().chain(std::iter::repeat(Papers::default()));
        let cast =
            cast.into_iter().zip(papers).map(|(player, papers)| (Papers { player: player.id, ..papers }, player));
        let cast = cast.map(|(papers, player)| (player.into(), papers)).collect();
        port.offer_fingerprint(fingerprint);
        port.restore(now, (term + LOST_TERMS, consumed), cast, waiting.into_iter().map(restore_duty).collect());
    }
    Ok(state)
}

fn restore_entity(entities: &mut Entities, saved: SavedEntity) {
    let (update, meta) = (Update::from(saved.update), crate::model::Meta::from(saved.meta));
    let id = update.id;
    // Nobody remembers who spawned an entity with a key; the id of any other says so.
    let payer =
        if id.is_spawned() { meta.options.key.is_none().then_some(Id(id.0 / BLOCK)) } else { meta.owner.or(Some(id)) };
    entities.insert(RoomTime::at(update.time.unwrap_or(0.0)), id, meta, payer);
    entities.store_mut().restore(&update, saved.forgot_removals);
    entities.mark_flushed(id);
    if let Some(sending) = entities.store_mut().data_mut(id) {
        (sending.last_writer, sending.follows_host) = (saved.last_writer, saved.follows_host);
        sending.private = saved.private.into_iter().map(|it| (it.field, it.audience)).collect();
    }
}
