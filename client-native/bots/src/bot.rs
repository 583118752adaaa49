//! One bot: an ordinary client that walks a figure of its own.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use baton_client::{ClientEvent, Fields, Join, Result, Room, Stats, Status, fields};
use tokio::runtime::Handle;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};

use crate::plan::Plan;
use crate::report::Tally;

/// The field that holds when a move was sent. All bots share one clock, so its age is the latency.
const SENT: &str = "t";

/// Plays until it is dropped or its session ends. Only a failed join is an error.
pub(super) async fn play(number: u32, plan: Rc<Plan>, tally: Rc<RefCell<Tally>>) -> Result {
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let join = Join::room(&plan.room_name(number / plan.players)).name(&format!("Bot {}", number % plan.players + 1));
    let join = join.with(|options| {
        options.passive = true;
        options.password = plan.password.clone().map(Into::into);
        options.token = plan.token.clone().map(Into::into);
    });
    let room = join.over(baton_transports::for_url(&plan.url, plan.datagrams, Handle::current(), waker)?)?;
    let mut bot = Bot { room, number, joined: false, counted: Stats::default() };

    // Real players do not move in step, and a relay would find it easier if they did.
    let period = Duration::from_secs(1) / plan.rate;
    let mut moves = interval_at(Instant::now() + period.mul_f64(spread(number)), period);
    moves.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut timer = pin!(sleep(Duration::ZERO));
    poll_fn(|cx| {
        let tally = &mut *tally.borrow_mut();
        while moves.poll_tick(cx).is_ready() {
            bot.step(tally);
        }
        bot.room.flush();
        bot.watch(tally);
        if let (Status::Closed, Some(error)) = (bot.room.status(), bot.room.error()) {
            tally.lost(error);
            return Poll::Ready(if bot.joined { Ok(()) } else { Err(error.clone()) });
        }
        // The next move wakes it anyway, so most deadlines need no timer.
        if let Some(wait) = bot.room.idle_for().filter(|&wait| wait < period) {
            timer.as_mut().reset(Instant::now() + wait);
            if timer.as_mut().poll(cx).is_ready() {
                cx.waker().wake_by_ref();
            }
        }
        Poll::Pending
    })
    .await
}

struct Bot {
    room: Room,
    number: u32,
    joined: bool,
    counted: Stats,
}

impl Bot {
    fn step(&mut self, tally: &mut Tally) {
        let stamp = tally.stamp(Instant::now());
        if self.joined {
            let fields = position(self.number, self.room.time()).with(SENT, stamp);
            // A move that the room's rules forbid counts as one that nobody saw.
            if let Err(error) = self.room.set(self.room.id(), fields) {
                tally.note(&error);
            }
            tally.sent(stamp);
        }
    }

    fn watch(&mut self, tally: &mut Tally) {
        let now = tally.stamp(Instant::now());
        while let Some(event) = self.room.poll_event() {
            match event {
                ClientEvent::Status(Status::Live) if !self.joined => {
                    self.joined = true;
                    tally.joined(self.room.id());
                }
                ClientEvent::Change { id, field, new: Some(sent), .. } if *field == *SENT && id != self.room.id() => {
                    tally.seen(id, sent.as_u64().unwrap_or(0), now);
                }
                _ => {}
            }
        }
        let stats = self.room.stats();
        tally.traffic(now, &self.counted, &stats);
        self.counted = stats;
    }
}

/// Evenly spread over 0 to 1, for any run of numbers.
fn spread(number: u32) -> f64 {
    (f64::from(number) * 0.618_033_988_75).fract()
}

/// A looping path inside the part of the plaza that a page first shows, to two decimals.
fn position(number: u32, seconds: f64) -> Fields {
    let own = spread(number);
    let along = seconds * (0.35 + 0.2 * own) + 40.0 * own;
    let round = |value: f64| (value * 100.0).round() / 100.0;
    fields! { "x" => round(512.0 + 420.0 * along.cos()), "y" => round(300.0 + 220.0 * (along * (1.2 + own)).sin()) }
}
