//! How many players a load has, what they do, and in which protocol.

use std::fmt;

#[derive(Clone, Copy)]
pub struct Load {
    pub rooms: usize,
    pub players: usize,
    /// Moves a second from each player. At 0 they only keep their connections alive.
    pub hz: u32,
    /// In the session protocol: the entities that each player moves beside its avatar.
    pub entities: u64,
    /// Reliable messages a second from each player to the others.
    pub messages: u32,
    /// Each move is an input command for the shooter, and not a position.
    pub steers: bool,
    /// In the session protocol: each player asks for all that a page needs in order to predict its own avatar.
    pub predicts: bool,
}

impl Load {
    pub const fn new(rooms: usize, players: usize, hz: u32) -> Self {
        Self { rooms, players, hz, entities: 0, messages: 0, steers: false, predicts: false }
    }

    pub fn total(&self) -> usize {
        self.rooms * self.players
    }
}

impl fmt::Display for Load {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let plural = if self.rooms == 1 { "" } else { "s" };
        let game = match self {
            Self { steers: true, .. } => "Shooter",
            Self { messages: 1.., .. } => "Chatter",
            _ => "Movement",
        };
        write!(out, "{game}: {} room{plural} of {} at {} Hz", self.rooms, self.players, self.hz)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Session,
    Plain,
    Colyseus,
    /// Bytes on TCP, for the floor.
    Bare,
}
