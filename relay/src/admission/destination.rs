//! Which room a peer asks for.

use std::collections::HashSet;

use baton_internal::{Code, Error, Hello, JoinOptions, Result};

use super::tokens::unauthorized;
use crate::names::{GameName, RoomName};
use crate::rooms::{Search, Terms, build_of};

/// Where a plain peer goes if it names no room.
const DEFAULT_ROOM: &str = "plaza";

pub(super) enum Destination {
    Named(RoomName),
    /// A new room, named by a code.
    New(GameName),
    /// A public room that suits, or else a new one.
    Match(Search),
}

impl Destination {
    pub fn game(&self) -> &GameName {
        match self {
            Self::Named(room) => room.game(),
            Self::New(game) | Self::Match(Search { game, .. }) => game,
        }
    }
}

/// `asked` is the peer's own choice of room, and `granted` its token's. With the destination comes the refusal
/// for a peer that must not be the one to open its room.
pub(super) fn choose(
    game: &GameName,
    asked: Option<&str>,
    granted: Option<&str>,
    hello: Option<&Hello>,
) -> Result<(Destination, Option<Error>)> {
    let parse = |name: Option<&str>| name.map_or(Ok(None), |name| RoomName::parse(game, name));
    let (asked, granted) = (parse(asked)?, parse(granted)?);
    if asked.is_some() && granted.is_some() && asked != granted {
        return Err(unauthorized("the token is for another room"));
    }
    let creates = granted.is_some() || hello.is_some_and(|hello| hello.options.create);
    let resumes = hello.is_some_and(Hello::resumes);
    let joins_only = hello.is_some_and(|hello| hello.options.open == Some(false));
    let destination = match (asked.or(granted), hello) {
        (Some(name), _) => Destination::Named(name),
        (None, _) if resumes => return Err(Error::new(Code::Invalid, "a resume must name its room")),
        (None, None) => return choose(game, Some(DEFAULT_ROOM), None, None),
        (None, Some(Hello { options: asks, .. }))
            if creates || asks.private || asks.persist || asks.password.is_some() =>
        {
            Destination::New(game.clone())
        }
        (None, Some(hello)) => Destination::Match(search(game, hello)),
    };
    let unless_open = match &destination {
        _ if resumes => Some(Error::new(Code::Expired, "the room has closed")),
        Destination::Named(name) if joins_only => Some(Error::new(Code::Missing, format!("there is no room {name}"))),
        _ if joins_only => Some(Error::new(Code::Missing, "no open room suits this join")),
        // A mistyped code would otherwise leave its player alone in a new room, waiting for friends.
        Destination::Named(code) if code.is_code() && !creates => {
            Some(Error::new(Code::Invalid, format!("no room has the code {code}")))
        }
        _ => None,
    };
    Ok((destination, unless_open))
}

fn search(game: &GameName, hello: &Hello) -> Search {
    let asks = &hello.options;
    let (terms, slots) = terms_and_slots(asks);
    Search {
        game: game.clone(),
        version: asks.version.as_str().into(),
        scene: asks.scene.as_str().into(),
        #[cfg(feature = "psnl")]
        same_scene: |ours, asked| ours == asked || baton_psnl::same_scene(ours, asked),
        #[cfg(not(feature = "psnl"))]
        same_scene: |ours, asked| ours == asked,
        terms,
        slots,
        build: build_of(hello),
        needs_seat: !asks.spectate,
        tried: HashSet::new(),
        misfits: 0,
    }
}

fn terms_and_slots(asks: &JoinOptions) -> (Terms, u32) {
    // A console's cap is the most that it can see, and not its player's wish.
    #[cfg(feature = "psnl")]
    if baton_psnl::is_console(asks) {
        return (Terms::default(), baton_psnl::SLOTS.into());
    }
    (Terms::of(asks), u32::MAX)
}
