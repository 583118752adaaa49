//! The ways in which a player can reach the relay.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protocol {
    Plain,
    Json,
    Binary,
    /// A WebSocket that moves to WebTransport whenever UDP gets through.
    WebTransport,
    Enet,
    Psnl,
}

impl Protocol {
    pub const ALL: [Self; 6] = [Self::Plain, Self::Json, Self::Binary, Self::WebTransport, Self::Enet, Self::Psnl];

    /// Whether a player's seat outlives its connection.
    pub fn resumes(self) -> bool {
        !matches!(self, Self::Plain | Self::Psnl)
    }
}
