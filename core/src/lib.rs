//! Baton's protocol, room and client, with no sockets, clock, threads or async.
//!
//! A [`Client`] keeps a replica of a [`Room`], draws it smoothly and reconnects by itself through a
//! [`Transport`]. [`Rules`] move a game's logic to where no player controls it. Time is always an
//! argument, so the [`sim`] module can run all of it on a virtual clock over bad links:
//!
//! ```
//! use baton_core::fields;
//! use baton_core::sim::{Sim, Network};
//!
//! let mut sim = Sim::new(Network::crowded_wifi(), 7);
//! let ann = sim.join("ann");
//! let door = sim.spawn(ann, "door", fields! { "open" => false });
//! sim.set(ann, door, fields! { "open" => true });
//! let bo = sim.join("bo");
//! sim.settle();
//! assert_eq!(sim.seen_by(bo, door, "open"), Some(true.into()));
//! ```
//!
//! Reliable events of one sender keep their order, and each is seen with its own entity, its sender's
//! avatar and the shared state at least as new as when it was sent. All other state is eventual.
#![cfg_attr(not(feature = "sim"), allow(rustdoc::broken_intra_doc_links))]

#[cfg(feature = "sim")]
pub use baton_internal::sim::RoomView as Room;
pub use baton_internal::{
    Audience, Blend, Client, ClientEvent, Code, Declaration, Delivery, Encoding, Entity, Error, Fields, INPUT_KIND, Id,
    JoinOptions, Label, Limits, MaybeSend, Message, Millis, Miss, Mode, Name, Orphan, PLAYER_KIND, Packet, Phase,
    Player, Prediction, Presence, Queue, Relevancy, Result, Role, RoomInfo, RoomOptions, SHARED, SHARED_KIND, Schema,
    Secret, SendOptions, SpawnOptions, Stats, Status, Step, Target, Transport, TransportEvent, Value, Writer, fields,
    keyed_id, saved_id,
};
#[cfg(feature = "room")]
pub use baton_internal::{Command, EntityState, RoomConfig, RuleEvent, Rules, StepWorld, Verdict, Visitor, World};

#[cfg(feature = "room")]
pub mod rules {
    //! A game's rules: written once, and run on the relay, on a player's machine or offline.
    //!
    //! Rules keep nothing of their own. Their state, timers and randomness are fields of the [`World`],
    //! so a checkpoint or a change of host needs nothing from the game.
    //!
    //! ```
    //! use baton_core::sim::{Network, Sim};
    //! use baton_core::{Fields, Result, RuleEvent, Rules, Step, Value, World, fields};
    //!
    //! #[derive(Clone)]
    //! struct Race;
    //!
    //! impl Rules for Race {
    //!     fn movement(&self, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
    //!         state.set("x", state.number("x") + input.number("dx").clamp(-1.0, 1.0) * 300.0 * step.dt);
    //!         Ok(())
    //!     }
    //!
    //!     fn on(&self, world: &mut World, event: RuleEvent) -> Result {
    //!         match event {
    //!             RuleEvent::Join(player) => world.set(player, fields! { "x" => 0 }),
    //!             _ => Ok(()),
    //!         }
    //!     }
    //! }
    //!
    //! let mut sim = Sim::dedicated(Race, Network::crowded_wifi(), 1);
    //! let ann = sim.join("ann");
    //! sim.input(ann, fields! { "dx" => 1 });
    //! sim.run(1000.0);
    //! assert!(sim.room().entity(sim.id(ann)).unwrap().state.number("x") > 200.0);
    //! ```

    pub use baton_internal::rules::{
        Command, Keep, MAX_HZ, RuleEvent, Rules, Seen, Thing, Verdict, Visitor, WORLD_STATE, World, fatal,
    };
}

#[cfg(feature = "sim")]
pub mod sim {
    //! A room and its players on a virtual clock, over seeded bad links. Test a game's rules with it.
    //!
    //! The clock jumps from one deadline to the next, so a minute of play takes milliseconds, and the same
    //! seed gives the same run. Every player's own clock is set differently, as real ones are.

    pub use baton_internal::sim::{Network, Sim, Traffic, Who};
}

pub mod transport {
    //! How a [`Client`](crate::Client) reaches its room.

    pub use baton_internal::transport::{Network, Transport, TransportEvent};
}
