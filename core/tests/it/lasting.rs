//! Saved data and rooms that persist, with the test as the database.

use baton_internal::room::{Internals, Keeping, Records, Waking};
use baton_internal::sim::{Network, Probe, Sim, Who};
use baton_internal::{
    Code, Declaration, Error, Fields, JoinOptions, Keep, Message, Name, Presence, Result, Room, RoomConfig, RuleEvent,
    Rules, SHARED, Schema, SendOptions, SpawnOptions, Status, Value, Verdict, Visitor, World, fields, saved_id,
};

use crate::script::Script;
use crate::support::{errors, send, with};

const DAY: f64 = 86_400_000.0;

/// A player's gold goes on the table when it bets, and back into its purse when it leaves.
#[derive(Clone)]
struct Casino;

impl Rules for Casino {
    fn saved(&self) -> Option<Fields> {
        Some(fields! { "gold" => 10, "hat" => "none" })
    }

    fn grants(&self) -> Vec<Name> {
        vec!["open".into()]
    }

    fn admit(&self, world: &mut World, visitor: &Visitor) -> Result<Option<String>> {
        world.add(SHARED, "asked", 1.0)?;
        Ok((visitor.name == "cheat").then(|| "no".into()))
    }

    fn on(&self, world: &mut World, event: RuleEvent) -> Result {
        match event {
            RuleEvent::Leave(player) if world.saved(player).is_some() => {
                world.add(saved_id(player), "gold", world.fields(player).number("bet"))
            }
            RuleEvent::Timer { .. } => world.set(SHARED, fields! { "rang" => world.time() }),
            _ => Ok(()),
        }
    }

    fn message(&self, world: &mut World, message: &Message) -> Result<Verdict> {
        let player = message.from.unwrap();
        match &*message.name {
            "timer" => world.after(message.payload.as_f64().unwrap(), "bell", ())?,
            "hoard" => world.set(saved_id(player), fields! { "junk" => "#".repeat(300_000) })?,
            name => {
                world.add(saved_id(player), "gold", -3.0)?;
                world.add(player, "bet", 3.0)?;
                world.score("bets", player, 3.0, Keep::Sum)?;
                world.post("bet", 3)?;
                if name == "fumble" {
                    return Err(Error::new(Code::Failed, "dropped it"));
                }
            }
        }
        Ok(Verdict::Handled)
    }
}

fn stored() -> RoomConfig {
    with(|config: &mut RoomConfig| config.set_keeping(Keeping::Stored))
}

fn casino() -> Sim {
    let mut sim = Sim::dedicated(Casino, Network::default(), 1);
    *sim.room_mut() = Room::new(0.0, "sim", stored(), Some(Box::new(Casino)), 1);
    sim
}

fn arrive(sim: &mut Sim, name: &str, mut options: JoinOptions) -> Who {
    options.name = name.into();
    let who = sim.add(options);
    sim.identify(who, name);
    who
}

fn persist() -> JoinOptions {
    with(|options: &mut JoinOptions| options.persist = true)
}

/// Joins a player, and answers the room's wish for its saved data.
fn join_with(sim: &mut Sim, name: &str, options: JoinOptions, loaded: Result<Fields>) -> Result<Who> {
    let who = arrive(sim, name, options);
    if sim.run_until(2000.0, |sim| sim.whole_room().wanted_players() == [(name.to_owned(), true)]) {
        let now = sim.now();
        sim.room_mut().supply(now, name, loaded);
    }
    sim.await_join(who)
}

fn join(sim: &mut Sim, name: &str, options: JoinOptions) -> Who {
    join_with(sim, name, options, Ok(fields! { "gold" => 50 })).unwrap()
}

fn say(sim: &mut Sim, who: Who, name: &str, payload: impl Into<Value>) {
    send(sim, who, name, payload, SendOptions::default());
    sim.run(500.0);
}

fn gold(sim: &Sim, viewer: Who, owner: Who) -> Option<Value> {
    sim.seen_by(viewer, saved_id(sim.id(owner)), "gold")
}

fn take(sim: &mut Sim) -> Records {
    let now = sim.now();
    sim.room_mut().take_records(now)
}

fn release(sim: &mut Sim, name: &str) {
    let now = sim.now();
    sim.room_mut().release(now, name);
    sim.run(500.0);
}

fn wake(sim: &mut Sim, slept: f64, players: Vec<(String, Fields)>, rules: Option<Box<dyn Rules>>) {
    let now = sim.now();
    let checkpoint = sim.whole_room().checkpoint(now).unwrap();
    *sim.room_mut() = Room::wake(now, &checkpoint, Waking { slept, players }, stored(), rules, 2).unwrap();
}

fn fall_asleep(sim: &mut Sim) {
    assert!(sim.run_until(70_000.0, |sim| sim.whole_room().can_sleep(sim.now())));
}

#[test]
fn saved_data_comes_with_the_join_and_reaches_its_owner_alone() {
    let mut sim = casino();
    let [ann, bo] = ["ann", "bo"].map(|name| join(&mut sim, name, JoinOptions::default()));
    assert_eq!([gold(&sim, ann, ann), gold(&sim, bo, ann)], [Some(50.into()), None]);
    assert_eq!(sim.seen_by(ann, saved_id(sim.id(ann)), "hat"), Some("none".into()));
    assert_eq!(sim.seen_by(bo, SHARED, "asked"), Some(2.into()), "a trial leaves no trace");
    assert!(take(&mut sim).players.is_empty());

    let own = saved_id(sim.id(ann));
    assert!(sim.act(ann, |client, now| client.set(now, own, fields! { "gold" => 999 })).is_err());
}

#[test]
fn saved_data_scores_and_posts_are_part_of_the_hooks_transaction() {
    let mut sim = casino();
    let ann = join(&mut sim, "ann", JoinOptions::default());
    for name in ["bet", "fumble", "hoard", "bet"] {
        say(&mut sim, ann, name, ());
    }
    assert_eq!((gold(&sim, ann, ann), errors(&mut sim, ann).len()), (Some(44.into()), 2));
    let Records { players, scores, posts } = take(&mut sim);
    assert_eq!(players, [("ann".into(), fields! { "gold" => 44, "hat" => "none" })]);
    assert_eq!((scores.len(), scores[0].value, posts.len()), (1, 6.0, 2));
}

#[test]
fn a_join_whose_data_does_not_come_is_refused_and_one_that_the_rules_refuse_asks_for_none() {
    let mut sim = casino();
    join(&mut sim, "ann", JoinOptions::default());
    let broken = Err(Error::new(Code::Refused, "it is damaged"));
    assert_eq!(join_with(&mut sim, "bo", JoinOptions::default(), broken).unwrap_err().message, "it is damaged");
    let cheat = arrive(&mut sim, "cheat", JoinOptions::default());
    assert!(!sim.run_until(2000.0, |sim| !sim.whole_room().wanted_players().is_empty()));
    assert_eq!(sim.await_join(cheat).unwrap_err().code, Code::Refused);
    let nul = arrive(&mut sim, "a\0b", JoinOptions::default());
    assert_eq!(sim.await_join(nul).unwrap_err().code, Code::Invalid);
    assert_eq!(sim.whole_room().players().count(), 1);
}

#[test]
fn a_visitor_whose_connection_is_gone_takes_its_data_from_no_other_room() {
    let mut sim = casino();
    let ann = arrive(&mut sim, "ann", JoinOptions::default());
    let wants = |now: bool| move |sim: &Sim| sim.whole_room().wanted_players() == [("ann".to_owned(), now)];
    assert!(sim.run_until(2000.0, wants(true)));
    sim.freeze(ann, true);
    sim.cut(ann);
    assert!(sim.run_until(2000.0, wants(false)));
    sim.freeze(ann, false);
    assert!(sim.run_until(5000.0, wants(true)));
}

#[test]
fn a_player_who_moves_takes_what_its_leave_gave_it_and_cannot_come_back_to_older_data() {
    let mut sim = casino();
    let [ann, _] = ["ann", "bo"].map(|name| join(&mut sim, name, JoinOptions::default()));
    say(&mut sim, ann, "bet", ());
    take(&mut sim);
    release(&mut sim, "ann");
    assert_eq!(sim.client(ann).error().unwrap().code, Code::Replaced);

    arrive(&mut sim, "ann", JoinOptions::default());
    sim.run(500.0);
    assert_eq!(sim.whole_room().wanted_players(), [("ann".into(), false)]);
    assert_eq!(take(&mut sim).players[0].1.number("gold"), 50.0);
    assert_eq!(sim.whole_room().wanted_players(), [("ann".into(), true)]);
}

#[test]
fn a_room_comes_back_with_the_databases_data_and_without_those_who_have_moved_on() {
    let mut sim = casino();
    let [ann, bo] = ["ann", "bo"].map(|name| {
        join_with(&mut sim, name, JoinOptions::default(), Ok(fields! { "hat" => "a private hat" })).unwrap()
    });
    let cy = arrive(&mut sim, "cy", JoinOptions::default());
    sim.run(500.0);
    let now = sim.now();
    sim.room_mut().close(now, &Error::new(Code::Restart, "restarting"));
    sim.run(0.0);
    assert!(!sim.whole_room().checkpoint(now).unwrap().windows(7).any(|bytes| bytes == b"private"));

    wake(&mut sim, DAY, vec![("ann".into(), fields! { "gold" => 7 })], Some(Box::new(Casino)));
    sim.run(3000.0);
    assert_eq!((gold(&sim, ann, ann), sim.client(bo).status()), (Some(7.into()), Status::Closed));
    assert!(sim.whole_room().time(sim.now()) < DAY, "time passes only for a room that persists");
    let now = sim.now();
    sim.room_mut().supply(now, "cy", Ok(Fields::new()));
    sim.await_join(cy).unwrap();
}

#[test]
fn without_a_database_players_start_from_the_defaults_and_a_host_is_told_to_use_the_relay() {
    let mut sim = Sim::dedicated(Casino, Network::default(), 1);
    let ann = sim.join("ann");
    say(&mut sim, ann, "bet", ());
    sim.restart(Casino).unwrap();
    sim.run(3000.0);
    assert_eq!(gold(&sim, ann, ann), Some(7.into()));

    let refusal = Sim::hosted(Casino, Network::default(), 1).try_join(JoinOptions::default()).unwrap_err();
    assert!(refusal.message.contains("--game"), "{refusal}");
}

#[test]
fn a_room_sleeps_for_years_and_each_identity_finds_its_seat_and_a_clock_that_works() {
    let mut config = stored();
    config.limits.room_kept = 3000.0 * DAY;
    let mut sim = Sim::with_config(config.clone(), Network::default(), 1);
    let seats = ["ann", "bo"].map(|name| {
        let who = arrive(&mut sim, name, persist());
        let who = sim.await_join(who).unwrap();
        sim.set(who, sim.id(who), fields! { "x" => 1, "mark" => name });
        (who, sim.id(who))
    });
    sim.run(500.0);
    sim.act(seats[0].0, |client, now| client.leave(now));
    sim.close_page(seats[1].0);
    fall_asleep(&mut sim);
    let (now, waking) = (sim.now(), Waking { slept: 2000.0 * DAY, ..Waking::default() });
    *sim.room_mut() = Room::wake(now, &sim.whole_room().checkpoint(now).unwrap(), waking, config, None, 2).unwrap();

    let [bo, ann] = ["bo", "ann"].map(|name| {
        let who = arrive(&mut sim, name, JoinOptions::default());
        sim.await_join(who).unwrap()
    });
    assert_eq!([sim.id(ann), sim.id(bo)], seats.map(|(_, id)| id));
    assert_eq!(sim.seen_by(bo, sim.id(ann), "mark"), Some("ann".into()));
    sim.set(ann, sim.id(ann), fields! { "x" => 9 });
    sim.run(2000.0);
    assert_eq!(sim.drawn_by(bo, sim.id(ann)).unwrap().number("x"), 9.0);
}

#[test]
fn a_timer_fires_at_its_time_in_a_room_that_slept_until_then() {
    let mut sim = casino();
    let ann = join(&mut sim, "ann", persist());
    let set_at = sim.now();
    say(&mut sim, ann, "timer", 86_400);
    sim.close_page(ann);
    fall_asleep(&mut sim);
    let slept = sim.whole_room().wakes_in(sim.now());
    wake(&mut sim, slept, Vec::new(), Some(Box::new(Casino)));
    assert!(!sim.whole_room().can_sleep(sim.now()));
    fall_asleep(&mut sim);
    let rang = sim.room().entity(SHARED).unwrap().state.number("rang") * 1000.0;
    assert!((0.0..500.0).contains(&(rang - set_at - DAY)), "{rang}");

    // Nobody has come for thirty days, the timer's day included.
    wake(&mut sim, 29.1 * DAY, Vec::new(), Some(Box::new(Casino)));
    sim.run(500.0);
    assert!(sim.whole_room().is_empty() && sim.whole_room().checkpoint(sim.now()).is_none());
}

#[test]
fn a_seat_that_persists_outlasts_its_saved_datas_visit_to_another_room() {
    let mut sim = casino();
    let ann = join(&mut sim, "ann", persist());
    let seat = sim.id(ann);
    say(&mut sim, ann, "bet", ());
    release(&mut sim, "ann");
    assert_eq!(sim.client(ann).error().unwrap().code, Code::Replaced);
    assert_eq!(take(&mut sim).players[0].1.number("gold"), 47.0);
    assert!(sim.whole_room().held_players().is_empty());
    assert_eq!(sim.whole_room().players().next().unwrap().presence, Presence::Away);

    let back = join_with(&mut sim, "ann", JoinOptions::default(), Ok(fields! { "gold" => 80 })).unwrap();
    assert_eq!((sim.id(back), gold(&sim, back, back)), (seat, Some(80.into())));
    assert_eq!(sim.seen_by(back, seat, "bet"), Some(3.into()));
}

#[test]
fn those_who_play_on_are_not_held_back_by_a_dormant_seat_and_inherit_its_ball() {
    let mut sim = Sim::with_config(stored(), Network::default(), 1);
    let [ann, bo] = ["ann", "bo"].map(|name| {
        let who = arrive(&mut sim, name, persist());
        sim.await_join(who).unwrap()
    });
    let ball = sim.spawn_with(ann, "ball", fields! {}, with(|it: &mut SpawnOptions| it.key = Some("ball".into())));
    sim.run(500.0);
    sim.close_page(ann);
    sim.run(6000.0);
    for _ in 0..30 {
        say(&mut sim, bo, "note", "#".repeat(100_000));
    }
    assert_eq!(sim.room().entity(ball).unwrap().owner, Some(sim.id(bo)));
    assert_eq!((sim.client(bo).status(), sim.whole_room().players().count()), (Status::Live, 2));
}

#[test]
fn a_full_place_gives_up_its_oldest_seat_and_a_full_match_does_not() {
    for (cap, newcomer) in [(None, Ok(())), (Some(1), Err(Code::Full))] {
        let mut config = stored();
        config.limits.players = 2;
        let mut sim = Sim::with_config(config, Network::default(), 1);
        let mut visit = |name| {
            let who = arrive(&mut sim, name, with(|it: &mut JoinOptions| (it.persist, it.max_players) = (true, cap)));
            sim.await_join(who).map_err(|error| error.code)?;
            sim.close_page(who);
            sim.run(6000.0);
            Ok(())
        };
        assert_eq!(["ann", "bo", "cy"].map(&mut visit), [Ok(()), newcomer, newcomer]);
        let names: Vec<_> = sim.whole_room().players().map(|player| player.name.as_str()).collect();
        assert_eq!(names, if cap.is_none() { vec!["bo", "cy"] } else { vec!["ann"] });
    }
}

#[test]
fn a_newer_page_of_the_game_keeps_its_seat() {
    let mut sim = Sim::with_config(stored(), Network::default(), 1);
    let ids = [0.5, 0.25].map(|step| {
        let declared = Schema::new().with("player", "x", with(|it: &mut Declaration| it.step = Some(step)));
        let who = arrive(&mut sim, "ann", with(|it: &mut JoinOptions| (it.persist, it.fields) = (true, declared)));
        sim.await_join(who).unwrap();
        sim.set(who, sim.id(who), fields! { "x" => 0.25 });
        sim.run(500.0);
        sim.close_page(who);
        fall_asleep(&mut sim);
        sim.id(who)
    });
    assert_eq!((ids[0], sim.room().entity(ids[0]).unwrap().state.number("x")), (ids[1], 0.25));
}

#[test]
fn persist_is_refused_where_it_would_not_be_kept() {
    #[derive(Clone)]
    struct Silent;
    impl Rules for Silent {}
    let named = with(|it: &mut JoinOptions| (it.persist, it.room) = (true, Some("lobby".into())));
    let mut sim = Sim::dedicated(Silent, Network::default(), 1);
    assert!(sim.try_join(named).unwrap_err().message.contains("persist"));
    assert!(!sim.whole_room().persists());

    let mut sim = Sim::new(Network::default(), 1);
    sim.join("ann");
    assert!(sim.try_join(persist()).unwrap_err().message.contains("does not persist"));
}

fn stored_under(rules: Script, config: RoomConfig, hosted: bool) -> Sim {
    let make = if hosted { Sim::hosted } else { Sim::dedicated };
    let mut sim = make(rules.clone(), Network::default(), 1);
    *sim.room_mut() = Room::new(0.0, "sim", config, (!hosted).then(|| Box::new(rules) as Box<dyn Rules>), 1);
    sim
}

#[test]
fn rules_on_the_relay_decide_on_persist_even_where_the_relay_names_the_room() {
    for private in [false, true] {
        let wish = with(|it: &mut JoinOptions| (it.persist, it.private) = (true, private));
        let mut sim = stored_under(Script::default(), stored(), false);
        let refusal = sim.try_join(wish.clone()).unwrap_err();
        assert!(refusal.code == Code::Authority && refusal.message.contains("`room`"), "{refusal}");
        assert!(!sim.whole_room().persists() && !sim.whole_room().info().persist);

        let granting = with(|it: &mut Script| it.grants = vec!["open".into()]);
        let saying = with(|it: &mut Script| it.room.persist = Some(true));
        for (rules, hosted) in [(granting, false), (saying, false), (Script::default(), true)] {
            let mut sim = stored_under(rules, stored(), hosted);
            sim.try_join(wish.clone()).unwrap();
            assert!(sim.whole_room().persists());
        }
    }
}

#[test]
fn a_newcomer_who_is_refused_takes_nobodys_seat() {
    let mut config = stored();
    config.limits.players = 2;
    let picky = with(|it: &mut Script| it.room.persist = Some(true))
        .admitting(|_, visitor| (visitor.name == "cheat").then(|| "no".into()))
        .on_event(|world, event| match event {
            RuleEvent::Join(id) => world.set(id, fields! { "slot" => world.player(id).unwrap().slot }),
            _ => Ok(()),
        });
    let mut saving = casino();
    *saving.room_mut() = Room::new(0.0, "sim", config.clone(), Some(Box::new(Casino)), 1);
    let rooms = [
        ("none", Sim::with_config(config.clone(), Network::default(), 1)),
        ("dedicated", stored_under(picky.clone(), config.clone(), false)),
        ("hosted", stored_under(picky, config, true)),
        ("saving", saving),
    ];
    for (rules, mut sim) in rooms {
        let declaring = |step| {
            let declared = Schema::new().with("player", "x", with(|it: &mut Declaration| it.step = Some(step)));
            with(|it: &mut JoinOptions| (it.persist, it.fields) = (true, declared))
        };
        let seats =
            |sim: &Sim| sim.whole_room().players().map(|it| format!("{} {}", it.name, it.slot)).collect::<Vec<_>>();
        for name in ["ann", "bo"] {
            let who = join(&mut sim, name, declaring(0.5));
            sim.run(500.0);
            sim.close_page(who);
            sim.run(6000.0);
        }
        let (name, step) = if rules == "none" { ("dee", 0.25) } else { ("cheat", 0.5) };
        let refused = arrive(&mut sim, name, declaring(step));
        sim.run(3000.0);
        assert_eq!(sim.client(refused).status(), Status::Closed, "{rules}");
        if rules == "saving" {
            join_with(&mut sim, "dee", persist(), Err(Error::new(Code::Refused, "it is damaged"))).unwrap_err();
        }
        assert_eq!(seats(&sim), ["ann 1", "bo 2"], "{rules}");

        let cy = join(&mut sim, "cy", declaring(0.5));
        sim.run(1000.0);
        assert_eq!(seats(&sim), ["bo 2", "cy 1"], "{rules}");
        if ["dedicated", "hosted"].contains(&rules) {
            assert_eq!(sim.seen_by(cy, sim.id(cy), "slot"), Some(1.into()), "{rules}");
        }
    }
}

#[test]
fn over_its_quota_a_hosted_room_plays_on_but_cannot_grow() {
    let rules = Script::default().on_message(|world, _, message| {
        world.set(SHARED, Fields::new().with(&message.name, message.payload.clone())).map(|()| Verdict::Handled)
    });
    let mut sim = stored_under(rules, stored(), true);
    let ann = join(&mut sim, "ann", persist());
    for name in ["a", "b", "c"] {
        say(&mut sim, ann, name, "#".repeat(100_000));
    }
    for (over_quota, turn) in [(true, 1), (false, 2)] {
        let now = sim.now();
        sim.room_mut().limit_growth(now, over_quota, || true);
        say(&mut sim, ann, "d", "#".repeat(100_000));
        say(&mut sim, ann, "a", turn.to_string().repeat(100_000));
        let state = sim.room().entity(SHARED).unwrap().state;
        assert_eq!(state.get("d").is_none(), over_quota);
        assert!(state.get("a").unwrap().as_str().unwrap().starts_with(&turn.to_string()));
    }
}

#[test]
fn a_trade_in_a_tick_is_not_stored_by_half() {
    #[derive(Clone)]
    struct Shop;
    impl Rules for Shop {
        fn saved(&self) -> Option<Fields> {
            Some(fields! { "gold" => 10 })
        }

        fn on(&self, world: &mut World, event: RuleEvent) -> Result {
            let buyer = world.players().next().map(|player| saved_id(player.id));
            let (RuleEvent::Tick { .. }, Some(buyer)) = (event, buyer) else { return Ok(()) };
            world.add(buyer, "gold", -1.0)?;
            world.set(buyer, fields! { "goods" => "#".repeat(300_000) })
        }
    }
    let mut sim = Sim::dedicated(Shop, Network::default(), 1);
    let ann = sim.join("ann");
    sim.run(500.0);
    assert_eq!(gold(&sim, ann, ann), Some(10.into()));
}

#[test]
fn a_room_that_is_closed_for_good_is_not_kept_when_its_close_fails() {
    let rules = with(|it: &mut Script| it.room.persist = Some(true)).on_event(|_, event| match event {
        RuleEvent::Close => Err(Error::new(Code::Closed, "out of memory")),
        _ => Ok(()),
    });
    let mut sim = stored_under(rules, stored(), false);
    join(&mut sim, "ann", JoinOptions::default());
    let now = sim.now();
    sim.room_mut().close(now, &Error::new(Code::Closed, "enough"));
    sim.run(500.0);
    assert!(sim.whole_room().has_ended() && sim.whole_room().checkpoint(sim.now()).is_none());
}
