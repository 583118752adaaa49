## Snapshot interpolation: what one remote entity looks like at a render time, in milliseconds.
##
## It is drawn only when a game reads it, so an entity that nobody looks at costs next to nothing.

## The places in a sample, which is an array because an object takes several times as long to make.
## With JUMP, nothing is drawn between the sample before and this one.
enum { TIME, VALUES, REMOVED, REST, JUMP }

const Fields := preload("fields.gd")
const Timeline := preload("timeline.gd")

## Samples kept ahead of render time. When nothing draws, older ones are folded in.
const SAMPLES := 128

## How far past its last sample an entity is carried on, and how long a wrong guess takes to fade.
const EXTRAPOLATION := 250.0
const EASING := 300.0

## The most that a slow entity is drawn behind its owner's others.
const SLOWEST := 3000.0

## The fields that blend, and the timeline of whoever stamps its samples.
var blends := {}
var timeline: Timeline

var _drawn: Dictionary
## Whether a later render time may look different.
var _is_moving: bool
## The entity as of the last sample that render time has passed.
var _base: Dictionary
var _base_time: float
var _base_rest: bool
## Per millisecond, from the last two samples: for entities that send no velocity.
var _velocity := {}
var _ahead: Array[Array] = []
## Of the newest sample, and the time of the newest that moved it.
var _newest_time: float
var _newest_rest: bool
var _moved_at: float
var _gap := 0.0
## The lead that its gaps need, and what its delay has beyond its owner's for that.
var _needed := 0.0
var _extra: float
var _time: float
var _asked_at: float
## Most frames are on the same straight line as the one before. This is that line: when it ends, and
## for each field on it the name, the value at `_base_time` and the change per millisecond.
var _line_until: float
var _line_fields: Array[String] = []
var _line := PackedFloat64Array()
## What was drawn past the last sample, and how far that turned out to be from the truth.
var _guess: Dictionary
var _offsets: Dictionary
var _eased_until: float


func _init(state: Dictionary) -> void:
	restart(state)


## Forgets every sample, and shows [param state].
func restart(state: Dictionary) -> void:
	_base = state.duplicate()
	_drawn = state.duplicate()
	_ahead.clear()
	timeline = null
	_is_moving = false
	_base_rest = true
	_newest_rest = true
	_base_time = -INF
	_newest_time = -INF
	_moved_at = -INF
	_time = -INF
	_asked_at = -INF
	_extra = 0.0
	_line_until = -INF
	_velocity = {}
	_guess = {}
	_offsets = {}


## Shows this client's own write at once, on an entity that is otherwise drawn in the past.
func overwrite(values: Dictionary, removed: Array) -> void:
	Fields.apply(_base, values, removed)
	Fields.apply(_drawn, values, removed)
	_line_until = -INF
	for sample in _ahead:
		var older: Dictionary = sample[VALUES].duplicate()
		Fields.apply(older, {}, values.keys() + removed)
		sample[VALUES] = older
		sample[REMOVED] = sample[REMOVED].filter(func(it: String) -> bool: return it not in values)


## Adds an update, once there is a [member timeline]. One whose [param stamp] is -INF was overtaken,
## and says nothing about motion. [param fastest] is the lateness of the room's fastest frame.
func push(
	now: float,
	stamp: float,
	values: Dictionary,
	removed: Array,
	rest: bool,
	jump: bool,
	fastest: float
) -> void:
	var time := maxf(stamp, _newest_time)
	if time > _newest_time:
		for field: String in values:
			if field in blends:
				_note_motion(now, time, fastest)
				break
	if stamp > -INF:
		_newest_rest = rest
	if time == _newest_time and _ahead:
		_line_until = -INF
		var last := _ahead[-1]
		var gone: Array = last[REMOVED].filter(func(it: String) -> bool: return it not in values)
		var both: Dictionary = last[VALUES].merged(values, true)
		_ahead[-1] = [time, both, gone + removed, _newest_rest, last[JUMP] or jump]
	else:
		_ahead.append([time, values, removed, _newest_rest, jump])
		while _ahead.size() > SAMPLES:
			_pass()
	_newest_time = time
	_is_moving = true


## Notes that no sample will follow. Returns the render time at which its motion ends, or -INF.
func end() -> float:
	_newest_rest = true
	if _ahead:
		_ahead[-1][REST] = true
	else:
		_base_rest = true
	return _moved_at + _extra


## The fields as they should be drawn now. Each call changes the same dictionary.
func current() -> Dictionary:
	if not _is_moving or timeline.render_time == _asked_at:
		return _drawn
	_asked_at = timeline.render_time
	if _extra or _needed > timeline.lead:
		var wanted := clampf(_needed - timeline.lead, 0.0, SLOWEST)
		var elapsed := clampf(_asked_at - _extra - _time, 0.0, 100.0)
		_extra += clampf(wanted - _extra, -0.1 * elapsed, 0.5 * elapsed)
	var time := maxf(_time, _asked_at - _extra)
	if time < _line_until:
		_time = time
		var at := 0
		for field in _line_fields:
			_drawn[field] = _line[at] + _line[at + 1] * (time - _base_time)
			at += 2
		return _drawn
	if _guess:
		if _ahead and time - _time < EXTRAPOLATION:
			_absorb()
		_guess = {}
	_draw(time)
	_time = time
	if _offsets:
		_ease()
	_is_moving = _ahead or not _base_rest or _offsets
	return _drawn


func _note_motion(now: float, time: float, fastest: float) -> void:
	var gap := 0.0
	if _newest_rest:
		var start := maxf(_newest_time, time - (_gap if _gap else Fields.FIRST_GAP))
		_ahead.append([start, {}, [], true, false])
	else:
		gap = time - _newest_time
		_gap = Fields.usual_gap(_gap, minf(gap, SLOWEST))
		# The longer its gaps, the more they vary.
		_needed = _gap + Timeline.MARGIN + 0.25 * maxf(_gap - Fields.FIRST_GAP, 0.0)
	_moved_at = time
	timeline.observe(now, time, gap, _gap if _gap else Fields.FIRST_GAP, fastest)


## News has come after a guess. Draws the last frame again with it, and lets the difference fade.
func _absorb() -> void:
	# A teleport that is drawn now empties the guess.
	_draw(_time)
	var jumps := {}
	for field: String in _guess:
		var is_linear := blends.get(field) is bool
		if is_linear and _guess[field] is float and _drawn.get(field) is float:
			jumps[field] = _guess[field] - _drawn[field]
	if jumps.values().any(func(jump: float) -> bool: return jump != 0.0):
		for field: String in jumps:
			jumps[field] += _offsets.get(field, 0.0) * _share()
		_offsets = jumps
		_line_until = -INF
		_eased_until = _time + EASING


func _share() -> float:
	return clampf((_eased_until - _time) / EASING, 0.0, 1.0)


func _ease() -> void:
	if _share() == 0.0:
		_offsets = {}
	for field: String in _offsets:
		_nudge(field, _offsets[field] * _share())


func _nudge(field: String, by: float) -> void:
	if _drawn.get(field) is float and is_finite(_drawn[field] + by):
		_drawn[field] += by


## Makes the next sample the base.
func _pass() -> void:
	var sample: Array = _ahead.pop_front()
	var time: float = sample[TIME]
	var values: Dictionary = sample[VALUES]
	if sample[JUMP]:
		_velocity = {}
		_guess = {}
		_offsets = {}
	elif time > _base_time and time >= _newest_time:
		# A game that catches up writes two whole steps at once, which is no speed to go on at.
		var span := maxf(time - _base_time, (_gap if _gap else Fields.FIRST_GAP) / 2.0)
		for axis: String in Fields.AXES:
			var moved: bool = values.get(axis) is float and _base.get(axis) is float
			_velocity[axis] = (values[axis] - _base[axis]) / span if moved else 0.0
	_base.merge(values, true)
	for field: String in sample[REMOVED]:
		_base.erase(field)
		_drawn.erase(field)
	_base_time = time
	_base_rest = sample[REST]
	_line_until = -INF


func _draw(time: float) -> void:
	while _ahead and _ahead[0][TIME] <= time:
		_pass()
	_drawn.merge(_base, true)
	var since := time - _base_time
	if not _ahead:
		if not _base_rest and _gap:
			_carry_on(since - maxf(timeline.patience(_gap) - _extra, 0.0))
		return
	var next := _ahead[0]
	if next[JUMP] or not (since > 0.0 and since < INF):
		return
	var span: float = next[TIME] - _base_time
	var values: Dictionary = next[VALUES]
	_line_until = -INF if _offsets else next[TIME]
	_line_fields.clear()
	_line.clear()
	for field: String in values:
		var declared: Variant = blends.get(field)
		var from: Variant = _base.get(field) if declared else null
		var to: Variant = values[field]
		if from is float and to is float and declared is bool and is_finite(to - from):
			var speed: float = (to - from) / span
			_line_fields.append(field)
			_line.append(from)
			_line.append(speed)
			_drawn[field] = from + speed * since
		elif from != null:
			_line_until = -INF
			declared = Fields.LINEAR if declared is bool else declared
			_drawn[field] = Fields.between(from, to, since / span, declared)


## Guesses where it is, [param overdue] after word that it has stopped should have come.
func _carry_on(overdue: float) -> void:
	if overdue <= 0.0:
		return
	for axis: String in Fields.AXES:
		if blends.get(axis) is bool:
			var sent: Variant = _base.get(Fields.AXES[axis])
			var speed: float = sent / 1000.0 if sent is float else _velocity.get(axis, 0.0)
			_nudge(axis, speed * minf(overdue, EXTRAPOLATION))
	_guess = _drawn.duplicate()
