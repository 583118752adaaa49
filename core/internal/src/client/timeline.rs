//! Render time: how far in the past one owner's entities are drawn.

use crate::model::sorted::in_order;
use crate::store::record::{FIRST_GAP, rest_wait, usual_gap};
use crate::{LocalTime, Millis, RenderTime, RoomTime};

/// Samples that the delay is judged by: three seconds of a 20 Hz sender.
const WINDOW: usize = 64;

/// How much rare late samples may add to the delay. Beyond it, extrapolating briefly looks better
/// than always being further behind.
const OUTLIER_ALLOWANCE: Millis = 70.0;

/// A sample that is this much later than most was held up by a loss, not by jitter.
const JITTER_ALLOWANCE: Millis = 30.0;

/// The most that a sample counts as late. One that was sent again after a cut can be a minute old.
const LATEST: Millis = 1000.0;

/// The room's fastest frame improves by this much at once only if the page or the link had stalled.
const CLOCK_JUMP: Millis = 250.0;

/// An entity with longer gaps than this gets a delay of its own, and does not slow its owner's others.
const SLOW_GAP: Millis = 120.0;

/// The least that is kept in hand beyond one gap: a frame of the sender's, or a send interval of the room's.
pub(super) const MARGIN: Millis = 20.0;

/// What is kept in hand beyond the longest recent wait for a sample.
const HEADROOM: Millis = 6.0;

/// A long wait is remembered for between one and two of these. At 1% loss, a 20 Hz sender has one every 5 s.
const MEMORY: Millis = 8000.0;

/// A sample that moved its entity.
pub(super) struct Motion {
    pub stamp: RoomTime,
    /// The time since the sample before, unless the entity had rested.
    pub gap: Option<Millis>,
    /// The entity's usual gap.
    pub usual: Millis,
}

/// Follows how late one owner's samples come, and keeps render time just behind them.
pub(super) struct Timeline {
    /// Local arrival time minus room time, for recent samples.
    lateness: Vec<Millis>,
    next: usize,
    last_stamp: RoomTime,
    /// The lateness of the fastest recent sample, and that which all but the rarest keep to.
    least_late: Millis,
    late: Millis,
    /// The same without those that were held up by a loss.
    jittered: Millis,
    /// The lateness of the room's fastest frame, when it was last drawn.
    fastest: Millis,
    gap: Option<Millis>,
    /// The most lag that was needed to have the next sample in time: since `needed_since`, and in the span before.
    needed: [Millis; 2],
    needed_since: LocalTime,
    /// Local time minus render time, and when it was last moved.
    lag: Option<(Millis, LocalTime)>,
    render_time: RenderTime,
}

impl Timeline {
    /// `fastest` is the lateness of the fastest frame from the room.
    pub fn new(fastest: Millis) -> Self {
        Self {
            lateness: Vec::new(),
            next: 0,
            last_stamp: RoomTime::LONG_AGO,
            least_late: fastest,
            late: fastest,
            jittered: fastest,
            fastest,
            gap: None,
            needed: [f64::NEG_INFINITY; 2],
            needed_since: LocalTime::LONG_AGO,
            lag: None,
            render_time: RenderTime::LONG_AGO,
        }
    }

    pub fn render_time(&self) -> RenderTime {
        self.render_time
    }

    /// Notes a sample that has arrived.
    pub fn observe(&mut self, now: LocalTime, Motion { stamp, gap, usual }: Motion, fastest: Millis) {
        if std::mem::replace(&mut self.last_stamp, stamp) == stamp {
            return;
        }
        let lateness = (now.millis() - stamp.millis()).min(fastest + LATEST);
        if now - self.needed_since > MEMORY {
            (self.needed, self.needed_since) = ([f64::NEG_INFINITY, self.needed[0]], now);
        }
        if let Some(gap) = gap.filter(|&gap| gap <= SLOW_GAP) {
            self.gap = Some(usual_gap(self.gap, gap));
        }
        if let Some(gap) = gap.filter(|_| usual <= SLOW_GAP) {
            self.needed[0] = self.needed[0].max(lateness + gap);
        }
        match self.lateness.get_mut(self.next) {
            Some(oldest) => *oldest = lateness,
            None => self.lateness.push(lateness),
        }
        self.next = (self.next + 1) % WINDOW;
        if self.lateness.len() < 8 || self.next.is_multiple_of(8) {
            let sorted = in_order(&self.lateness);
            let percentile = |share: usize| sorted[(sorted.len() - 1) * share / 100];
            self.least_late = percentile(0);
            self.late = percentile(96).min(percentile(0) + OUTLIER_ALLOWANCE).max(percentile(60));
            self.jittered = self.late.min(percentile(60) + JITTER_ALLOWANCE);
        }
    }

    /// The lag to aim for. A link that has lately kept every sample on time gets one gap, to have the next
    /// sample. Any other gets two, so that a lost sample does not show.
    fn target(&self) -> Millis {
        let gap = self.gap.unwrap_or(FIRST_GAP);
        self.needed().max(self.least_late + gap + MARGIN).max(self.late + gap).min(self.cautious())
    }

    fn needed(&self) -> Millis {
        self.needed[0].max(self.needed[1]) + HEADROOM
    }

    fn cautious(&self) -> Millis {
        let gap = self.gap.unwrap_or(FIRST_GAP);
        self.late + (2.0 * gap + 10.0).max(rest_wait(gap) + MARGIN)
    }

    /// The lag, unless nothing has been drawn for so long that the next frame starts afresh.
    fn lag(&self, now: LocalTime) -> Option<(Millis, LocalTime)> {
        self.lag.filter(|&(lag, since)| now - since < 1000.0 && (self.target() - lag).abs() < 1000.0)
    }

    /// How long the fastest sample waits to be drawn.
    pub fn lead(&self) -> Millis {
        self.target() - self.least_late
    }

    /// How far render time can pass an entity's last sample before word that it has stopped there is overdue.
    /// On a link that loses samples, a loss is the likelier cause of silence, so the word gets no margin.
    pub fn patience(&self, gap: Millis) -> Millis {
        let margin = if self.needed() > self.cautious() { 0.0 } else { MARGIN };
        self.jittered + rest_wait(gap) + margin - self.lag.map_or_else(|| self.target(), |(lag, _)| lag)
    }

    /// When `time` is drawn, or would be if frames were.
    pub fn local_time(&self, now: LocalTime, time: RenderTime) -> LocalTime {
        LocalTime::at(time.millis() + self.lag(now).map_or_else(|| self.target(), |(lag, _)| lag))
    }

    /// Render time runs a little fast or slow until the lag is right, and never backwards.
    pub fn advance(&mut self, now: LocalTime, fastest: Millis) {
        // The samples so far were judged while every frame was late, as when a page stalls in its join.
        if std::mem::replace(&mut self.fastest, fastest) - fastest > CLOCK_JUMP {
            *self = Self { gap: self.gap, render_time: self.render_time, ..Self::new(fastest) };
        }
        let target = self.target();
        let lag = match self.lag(now) {
            Some((lag, since)) => {
                // Within 80 ms the change of speed stays at 2%, which nobody sees.
                let error = target - lag;
                let most = if error.abs() < 80.0 { 0.02 } else { 0.25 };
                let eased = lag + (error / 1000.0).max(-most).min(most) * (now - since);
                // With less lag than this every sample comes too late, which is worse to see than slow motion.
                let least = self.least_late + self.gap.unwrap_or(FIRST_GAP) + HEADROOM;
                eased.max(least.min(lag + 0.25 * (now - since)))
            }
            None => target,
        };
        self.lag = Some((lag, now));
        self.render_time = self.render_time.max(RenderTime::at(now.millis() - lag));
    }
}
