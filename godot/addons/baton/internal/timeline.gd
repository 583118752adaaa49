## Render time: how far in the past one owner's entities are drawn. Times are in milliseconds.
##
## The lateness of a sample is the local time of its arrival minus its time on the room's clock.

const Fields := preload("fields.gd")

## Samples that the delay is judged by: three seconds of a 20 Hz sender.
const WINDOW := 64

## How much rare late samples may add to the delay. Beyond it, a brief guess looks better.
const OUTLIER_ALLOWANCE := 70.0

## A sample that is this much later than most was held up by a loss, not by jitter.
const JITTER_ALLOWANCE := 30.0

## The most that a sample counts as late. One that was sent again after a cut can be a minute old.
const LATEST := 1000.0

## The room's fastest frame improves by this much at once only if the game or the link had stalled.
const CLOCK_JUMP := 250.0

## An entity with longer gaps gets a delay of its own, and does not slow its owner's others.
const SLOW_GAP := 120.0

## The least that is kept in hand beyond one gap, and beyond the longest recent wait for a sample.
const MARGIN := 20.0
const HEADROOM := 6.0

## A long wait is remembered for between one and two of these.
const MEMORY := 8000.0

## On the room's clock.
var render_time := -INF
## How long the fastest sample waits to be drawn.
var lead: float

var _lateness := PackedFloat64Array()
var _count: int
var _last_stamp: float
## That of the fastest recent sample; that which all but the rarest keep to; the same without those
## that a loss held up; and that of the room's fastest frame.
var _least_late: float
var _late: float
var _jittered: float
var _fastest: float
var _gap := 0.0
## The most lag that had the next sample in time: since `_needed_since`, and in the span before.
var _needed: float
var _needed_before: float
var _needed_since: float
## Local time minus render time, when it was last moved, and what it should be at best and at least.
var _lag := 0.0
var _moved_at: float
var _target: float
var _least_lag: float
var _loses_samples := false


## [param fastest] is the lateness of the room's fastest frame.
func _init(fastest: float) -> void:
	_restart(fastest)


## Takes in a sample that moved something. [param gap] is the time since the one before, or 0 if it
## started from rest, and [param usual] is its entity's usual gap.
func observe(now: float, stamp: float, gap: float, usual: float, fastest: float) -> void:
	if stamp == _last_stamp:
		return
	_last_stamp = stamp
	var lateness := minf(now - stamp, fastest + LATEST)
	if now - _needed_since > MEMORY:
		_needed_before = _needed
		_needed = -INF
		_needed_since = now
	if gap > 0.0 and gap <= SLOW_GAP:
		_gap = Fields.usual_gap(_gap, gap)
	if gap > 0.0 and usual <= SLOW_GAP:
		_needed = maxf(_needed, lateness + gap)
	if _count < WINDOW:
		_lateness.append(lateness)
	else:
		_lateness[_count % WINDOW] = lateness
	_count += 1
	if _count < 8 or _count % 8 == 0:
		var sorted := _lateness.duplicate()
		sorted.sort()
		var last := sorted.size() - 1
		var most := sorted[floori(last * 60 / 100.0)]
		_least_late = sorted[0]
		_late = maxf(minf(sorted[floori(last * 96 / 100.0)], sorted[0] + OUTLIER_ALLOWANCE), most)
		_jittered = minf(_late, most + JITTER_ALLOWANCE)
	_aim()


## Render time runs a little fast or slow until the lag is right, and never backwards.
func advance(now: float, fastest: float) -> void:
	# The samples so far were judged while every frame was late.
	if _fastest - fastest > CLOCK_JUMP:
		_restart(fastest)
	_fastest = fastest
	var elapsed := now - _moved_at
	var error := _target - _lag
	if elapsed < 1000.0 and absf(error) < 1000.0:
		# Within 80 ms the change of speed stays at 2%, which nobody sees.
		var most := 0.02 if absf(error) < 80.0 else 0.25
		var eased := _lag + clampf(error / 1000.0, -most, most) * elapsed
		_lag = (
			eased if eased >= _least_lag else maxf(eased, minf(_least_lag, _lag + 0.25 * elapsed))
		)
	else:
		_lag = _target
	_moved_at = now
	render_time = maxf(render_time, now - _lag)


## How far render time can pass an entity's last sample before word that it has stopped is overdue.
## On a link that loses samples, a loss is the likelier cause of silence.
func patience(gap: float) -> float:
	var lag := _lag if _moved_at > -INF else _target
	return _jittered + Fields.rest_wait(gap) + (0.0 if _loses_samples else MARGIN) - lag


## The local time at which [param time] is drawn.
func local_time(now: float, time: float) -> float:
	var goes_on := now - _moved_at < 1000.0 and absf(_target - _lag) < 1000.0
	return time + (_lag if goes_on else _target)


func _restart(fastest: float) -> void:
	_lateness.clear()
	_count = 0
	_last_stamp = -INF
	_least_late = fastest
	_late = fastest
	_jittered = fastest
	_fastest = fastest
	_needed = -INF
	_needed_before = -INF
	_needed_since = -INF
	_moved_at = -INF
	_aim()


## A link that has lately kept every sample on time gets one gap, to have the next sample. Any other
## gets two, so that a lost sample does not show.
func _aim() -> void:
	var gap := _gap if _gap else Fields.FIRST_GAP
	var needed := maxf(_needed, _needed_before) + HEADROOM
	var cautious := _late + maxf(2.0 * gap + 10.0, Fields.rest_wait(gap) + MARGIN)
	_target = minf(maxf(needed, maxf(_least_late + MARGIN, _late) + gap), cautious)
	_least_lag = _least_late + gap + HEADROOM
	_loses_samples = needed > cautious
	lead = _target - _least_late
