//! A room and its players on a virtual clock, over seeded bad links.

mod conformance;
mod relay;
mod socket;
mod view;

pub use conformance::{conformance_cases, enumerations};
pub use relay::SimRelay;
pub use socket::Traffic;
use socket::Wire;
use view::NAME;
pub use view::RoomView;

pub use crate::transport::Network;
use crate::transport::earliest;
use crate::wire::Claim;
use crate::{
    Client, ClientEvent, Error, Fields, Id, JoinOptions, Millis, Result, Room, RoomConfig, Rules, SpawnOptions, Status,
    Transport, Value,
};

/// The longest that [`Sim::settle`] and a join may take, in virtual time.
const PATIENCE: Millis = 120_000.0;

/// One simulated player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Who(usize);

struct Machine {
    client: Client,
    secret: String,
    wire: Wire,
    /// Its clock minus the simulator's.
    skew: Millis,
    frozen: bool,
    /// The game has given it a command since it last ran.
    touched: bool,
    events: Vec<ClientEvent>,
}

type Equip = Box<dyn Fn(&mut Client)>;

/// The simulator. Methods that stand for a game's commands panic if the command is refused.
pub struct Sim {
    now: Millis,
    room: RoomView,
    network: Network,
    lossy: bool,
    random: fastrand::Rng,
    machines: Vec<Machine>,
    equip: Equip,
    /// Makes the room, at first and again whenever it has ended and somebody joins, as a relay would.
    open: Box<dyn Fn(u64) -> Room>,
    news_at: Millis,
    stopwatch: Box<dyn Fn() -> Millis>,
    effort: Millis,
}

impl Sim {
    /// A room without rules. Each player gets a link like `network`, which behaves as TCP does.
    pub fn new(network: Network, seed: u64) -> Self {
        Self::with_config(RoomConfig::default(), network, seed)
    }

    /// The same, with other limits or another send interval.
    pub fn with_config(config: RoomConfig, network: Network, seed: u64) -> Self {
        Self {
            now: 0.0,
            room: RoomView::new(Room::new(0.0, NAME, config.clone(), None, seed)),
            open: Box::new(move |seed| Room::new(0.0, NAME, config.clone(), None, seed)),
            network,
            lossy: false,
            random: fastrand::Rng::with_seed(!seed),
            machines: Vec::new(),
            equip: Box::new(|_| {}),
            news_at: 0.0,
            stopwatch: Box::new(|| 0.0),
            effort: 0.0,
        }
    }

    /// A room whose players predict with `rules` and take turns to host them.
    pub fn hosted(rules: impl Rules + Clone + 'static, network: Network, seed: u64) -> Self {
        let equip = move |client: &mut Client| client.set_rules(rules.clone()).expect("the rules' fields are valid");
        Self { equip: Box::new(equip), ..Self::new(network, seed) }
    }

    /// A room that runs `rules` itself, and whose players predict with them.
    pub fn dedicated(rules: impl Rules + Clone + 'static, network: Network, seed: u64) -> Self {
        let hosted = Self::hosted(rules.clone(), network, seed);
        let open = move |seed| Room::new(0.0, NAME, RoomConfig::default(), Some(Box::new(rules.clone())), seed);
        Self { room: RoomView::new(open(seed)), open: Box::new(open), ..hosted }
    }

    /// Gives those who join from now on a link like ENet's, on which state is lost rather than late.
    pub fn set_lossy(&mut self, lossy: bool) {
        self.lossy = lossy;
    }

    /// Joins a player, and runs until it has the room.
    pub fn join(&mut self, name: &str) -> Who {
        self.try_join(JoinOptions { name: name.to_owned(), ..JoinOptions::default() }).expect("the join is refused")
    }

    /// Joins a player with these options, and runs until it has the room or is refused.
    pub fn try_join(&mut self, options: JoinOptions) -> Result<Who> {
        let who = self.add(options);
        self.await_join(who)
    }

    /// Adds a player who starts to join when the clock next runs.
    pub fn add(&mut self, options: JoinOptions) -> Who {
        let secret: String = std::iter::repeat_with(|| self.random.alphanumeric()).take(24).collect();
        let mut client = Client::new(options, &secret);
        (self.equip)(&mut client);
        let skew = self.random.f64() * 1e7;
        let wire = Wire::new(self.network.clone(), self.lossy, skew, self.random.u64(..));
        self.machines.push(Machine { client, secret, wire, skew, frozen: false, touched: true, events: Vec::new() });
        Who(self.machines.len() - 1)
    }

    /// Runs until a player has the room or is refused.
    pub fn await_join(&mut self, who: Who) -> Result<Who> {
        self.run_until(PATIENCE, |sim| sim.client(who).status() != Status::Joining);
        let client = self.client(who);
        let unanswered = || crate::Error::new(crate::Code::Unreachable, "the join never finished");
        if client.status() == Status::Live { Ok(who) } else { Err(client.error().cloned().unwrap_or_else(unanswered)) }
    }

    /// Closes a player's page cleanly and opens it again, with nothing kept but its secret.
    pub fn reload(&mut self, who: Who, options: JoinOptions) -> Result<Who> {
        self.close_page(who);
        let machine = &mut self.machines[who.0];
        machine.client = Client::new(options, &machine.secret);
        (self.equip)(&mut machine.client);
        (machine.touched, machine.events) = (true, Vec::new());
        self.await_join(who)
    }

    /// Stops a dedicated room and brings it back from its checkpoint under `rules`, as a deploy does. Those who join or
    /// reload from now on predict with them. It gives the error of rules that cannot take the room, and may then be
    /// called again with better ones.
    pub fn restart(&mut self, rules: impl Rules + Clone + 'static) -> Result {
        let Self { equip, open, .. } = Self::dedicated(rules.clone(), Network::default(), 0);
        (self.equip, self.open) = (equip, open);
        self.room.stop(self.now);
        self.step();
        self.room.start(self.now, Some(Box::new(rules)), self.random.u64(..))
    }

    /// The next error that a relay would have logged for a dedicated room's rules. A host's are among its events.
    pub fn poll_failure(&mut self) -> Option<Error> {
        self.room.poll_failure()
    }

    /// Closes a player's page cleanly. [`Client::wake`] brings it back, as from the back/forward cache.
    pub fn close_page(&mut self, who: Who) {
        let machine = &mut self.machines[who.0];
        machine.client.suspend(self.now + machine.skew, &mut machine.wire);
    }

    /// The simulator's clock, which is also room time.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// The room.
    pub fn room(&self) -> &RoomView {
        &self.room
    }

    /// A player's client.
    pub fn client(&self, who: Who) -> &Client {
        &self.machines[who.0].client
    }

    /// A player's id.
    pub fn id(&self, who: Who) -> Id {
        self.client(who).id()
    }

    /// Does something as a player's game would. The second argument is that player's own clock.
    pub fn act<T>(&mut self, who: Who, action: impl FnOnce(&mut Client, Millis) -> T) -> T {
        let machine = &mut self.machines[who.0];
        machine.touched = true;
        action(&mut machine.client, self.now + machine.skew)
    }

    /// Writes fields as a player.
    pub fn set(&mut self, who: Who, id: Id, fields: Fields) {
        self.act(who, |client, now| client.set(now, id, fields)).expect("the write is refused");
    }

    /// Spawns an entity as a player.
    pub fn spawn(&mut self, who: Who, kind: &str, state: Fields) -> Id {
        self.spawn_with(who, kind, state, SpawnOptions::default())
    }

    /// Spawns an entity with options.
    pub fn spawn_with(&mut self, who: Who, kind: &str, state: Fields, options: SpawnOptions) -> Id {
        self.act(who, |client, now| client.spawn(now, kind, state, options)).expect("the spawn is refused")
    }

    /// Sets a player's input command.
    pub fn input(&mut self, who: Who, command: impl Into<Value>) {
        self.act(who, |client, now| client.input(now, command)).expect("the input is refused");
    }

    /// Has a player run every predicted tick twice from now on. If `step` or `movement` depends on anything but its
    /// arguments, that player gets a [`ClientEvent::Error`] which names the first field that differs.
    pub fn replay_twice(&mut self, who: Who) {
        self.machines[who.0].client.replay_twice();
    }

    /// The newest value that a player has of a field.
    pub fn seen_by(&self, who: Who, id: Id, field: &str) -> Option<Value> {
        self.client(who).entity(id)?.state().get(field).cloned()
    }

    /// What a player would draw of an entity now.
    pub fn drawn_by(&mut self, who: Who, id: Id) -> Option<Fields> {
        self.act(who, |client, now| {
            client.advance(now);
            Some(client.entity(id)?.view().clone())
        })
    }

    /// What has happened for a player since the last call.
    pub fn take_events(&mut self, who: Who) -> Vec<ClientEvent> {
        std::mem::take(&mut self.machines[who.0].events)
    }

    /// What has crossed a player's link so far.
    pub fn traffic(&self, who: Who) -> &Traffic {
        &self.machines[who.0].wire.traffic
    }

    /// From now on, keeps every byte that reaches a player in [`Traffic::received`].
    pub fn tap(&mut self, who: Who) {
        self.machines[who.0].wire.traffic.received = Some(Vec::new());
    }

    /// Gives a player the subject of a signed token. Call it between [`add`](Self::add) and the join.
    pub fn identify(&mut self, who: Who, identity: &str) {
        self.machines[who.0].wire.identity = Some(identity.to_owned());
    }

    /// Changes one player's link.
    pub fn set_network(&mut self, who: Who, network: Network) {
        self.machines[who.0].wire.set_network(network);
    }

    /// Lets a live player's state be lost rather than late until its connection ends, as a move to WebTransport does.
    pub fn become_lossy(&mut self, who: Who) {
        let machine = &mut self.machines[who.0];
        machine.wire.became_lossy |= machine.client.status() == Status::Live;
        machine.touched = true;
    }

    /// Breaks a player's connection at an arbitrary byte in each direction. Both ends notice.
    pub fn cut(&mut self, who: Who) {
        self.machines[who.0].wire.cut(self.now);
    }

    /// While true, a player's link carries nothing and reports nothing, like a proxy that has hung.
    pub fn black_out(&mut self, who: Who, dark: bool) {
        self.machines[who.0].wire.black_out(self.now, dark);
    }

    /// While true, a player's game does not run, though its socket still answers pings.
    pub fn freeze(&mut self, who: Who, frozen: bool) {
        self.machines[who.0].frozen = frozen;
    }

    /// Lets `time` pass.
    pub fn run(&mut self, time: Millis) {
        self.run_until(time, |_| false);
    }

    /// Runs until `done`, for at most `time`. Returns whether it came true.
    pub fn run_until(&mut self, time: Millis, mut done: impl FnMut(&Self) -> bool) -> bool {
        let end = self.now + time;
        loop {
            self.step();
            if done(self) {
                return true;
            }
            if self.now >= end {
                return false;
            }
            // Time always moves, so that a deadline lost to rounding cannot hold it still.
            self.now = self.next_deadline().unwrap_or(end).max(self.now + 0.001).min(end);
        }
    }

    /// Runs until no player has had news for several round trips.
    pub fn settle(&mut self) {
        let slowest = self.machines.iter().map(|machine| machine.wire.slowness()).fold(0.0, f64::max);
        let start = self.now;
        self.run_until(PATIENCE, |sim| sim.now > sim.news_at.max(start) + 1500.0 + 10.0 * slowest);
    }

    fn next_deadline(&self) -> Option<Millis> {
        let machine_at = |machine: &Machine| {
            let client_at = earliest(machine.client.poll_timeout(), machine.wire.poll_timeout());
            earliest(client_at.filter(|_| !machine.frozen).map(|at| at - machine.skew), machine.wire.next_at())
        };
        self.machines.iter().map(machine_at).fold(self.room.whole.poll_timeout(), earliest)
    }

    fn step(&mut self) {
        let now = self.now;
        for machine in &mut self.machines {
            machine.wire.arrive(now);
            let local = now + machine.skew;
            let due =
                earliest(machine.client.poll_timeout(), machine.wire.poll_timeout()).is_some_and(|at| at <= local);
            if !machine.frozen && (std::mem::take(&mut machine.touched) || due) {
                machine.client.pump(local, &mut machine.wire);
                while let Some(event) = machine.client.poll_event() {
                    if !matches!(event, ClientEvent::Player(_)) {
                        self.news_at = now;
                    }
                    machine.events.push(event);
                }
            }
        }
        let joining = self.machines.iter().any(|machine| machine.client.status() == Status::Joining);
        if joining && self.room.whole.has_ended() {
            self.room = RoomView::new((self.open)(self.random.u64(..)));
        }
        let started = (self.stopwatch)();
        self.machines.iter_mut().for_each(|machine| machine.wire.serve(now, &mut self.room.whole));
        let transmits: Vec<_> = std::iter::from_fn(|| self.room.whole.poll_transmit(now)).collect();
        self.effort += (self.stopwatch)() - started;
        for (connection, transmit) in transmits {
            self.machines.iter_mut().any(|machine| machine.wire.carry(now, connection, &transmit));
        }
    }
}

/// What Baton's own tests and benchmarks do to a simulator, beyond what a game can.
pub trait Probe {
    /// The room, with all that a shell can read of it.
    fn whole_room(&self) -> &Room;

    /// The room, to act on or to replace. Its `now` is [`Sim::now`].
    fn room_mut(&mut self) -> &mut Room;

    /// Measures the room's work with a real clock. The simulator has none of its own.
    fn time_room_with(&mut self, stopwatch: impl Fn() -> Millis + 'static);

    /// How much of that clock's time the room has taken, the moving of its packets included.
    fn room_effort(&self) -> Millis;

    /// Gives a player all that a signed token would say. Call it between [`Sim::add`] and the join.
    fn set_claims(&mut self, who: Who, claims: Value);
}

impl Probe for Sim {
    fn whole_room(&self) -> &Room {
        &self.room.whole
    }

    fn room_mut(&mut self) -> &mut Room {
        &mut self.room.whole
    }

    fn time_room_with(&mut self, stopwatch: impl Fn() -> Millis + 'static) {
        self.stopwatch = Box::new(stopwatch);
    }

    fn room_effort(&self) -> Millis {
        self.effort
    }

    fn set_claims(&mut self, who: Who, claims: Value) {
        self.machines[who.0].wire.claims = claims;
    }
}

/// Every key of a hello, and the `op` of every request, so that a test can tell when one is added.
pub fn protocol_names() -> (Vec<String>, &'static [&'static str]) {
    (JoinOptions::KEYS.chain(Claim::KEYS).map(String::from).collect(), crate::Request::OPS)
}
