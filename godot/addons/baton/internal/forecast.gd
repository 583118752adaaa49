## The local player's steps that the authority has yet to confirm, and what each led to.
##
## Between physics frames the body stands where it is drawn, which is off its true place by what is
## left of a correction. [method resume] puts it back, and [method draw] ends the frame.

const Body := preload("body.gd")

## Steps that are kept, and so the most that one correction replays: two seconds at 60 Hz.
const MOST_STEPS := 120

## In seconds: a correction has faded to a third after this long.
const EASING := 0.08

var replaying := false
## The number of the last step.
var last := 0

var _body: Body
var _move: Callable
## The last step that was confirmed, and those after it.
var _steps: Array[Step] = []
## Each is a vector of the position's type, or null: its true value while it is drawn elsewhere,
## what is left of corrections, and the part of the steps taken that has yet to be drawn.
var _position: Variant
var _error: Variant
var _undrawn: Variant


class Step:
	var number: int
	var command: Dictionary
	var state: Array
	var on_floor: bool


func _init(body: Body, move: Callable) -> void:
	_body = body
	_move = move


func unconfirmed() -> int:
	return maxi(_steps.size() - 1, 0)


## What was predicted for step [param number], or else the body's present state.
func state_at(number: int) -> Array:
	var index := _index_of(number)
	return _steps[index].state if index >= 0 else _body.read()


func resume() -> void:
	if _position != null:
		_body.position.write(_position)
		_position = null


func step(number: int, command: Dictionary, delta: float) -> void:
	# A room that has restarted counts on from an earlier number.
	if number != last + 1:
		_steps.clear()
	var before: Variant = _body.position.read() if _body.position else null
	var next := Step.new()
	next.number = number
	next.command = command
	last = number
	_run(next, delta)
	_steps.append(next)
	if _steps.size() > MOST_STEPS:
		_steps.pop_front()
	if before != null:
		_undrawn = _sum(_undrawn, before - _body.position.read())


## Takes the authority's [param state] after step [param applied], and replays the later steps if it
## is not as predicted. Returns how far that moved the body, or -1 if the states were within the
## tolerance at that step or are by the last.
## [param on_floor] is null if the authority does not say, and then its state may be rounded too.
func correct(
	applied: int, state: Array, on_floor: Variant, tolerance: float, delta: float
) -> float:
	if _steps.is_empty():
		_begin(applied, state)
		return -1.0
	var index := _index_of(applied)
	if index < 0:
		return -1.0
	_steps = _steps.slice(index)
	var is_wrong := Body.differ(_steps[0].state, state, tolerance)
	# An exact state is always taken: a hair's difference can later decide the step of a landing.
	if not is_wrong and (on_floor == null or _steps[0].state == state):
		return -1.0
	var before: Variant = _body.position.read() if _body.position else null
	var predicted := _steps[-1].state
	_steps[0].state = state
	_steps[0].on_floor = _steps[0].on_floor if on_floor == null else on_floor
	_body.write(state, _steps[0].on_floor)
	replaying = true
	for later: Step in _steps.slice(1):
		_run(later, delta)
	replaying = false
	is_wrong = is_wrong and Body.differ(predicted, _steps[-1].state, tolerance)
	if before == null:
		return 0.0 if is_wrong else -1.0
	var jump: Variant = before - _body.position.read()
	_error = _sum(_error, jump)
	return jump.length() if is_wrong else -1.0


func stop_easing() -> void:
	_error = null


## Ends a frame of [param delta] seconds. The next step is [param until_step] after its start.
func draw(delta: float, until_step: float) -> void:
	if _undrawn != null:
		_undrawn = _undrawn * (1.0 - delta / until_step) if until_step > delta * 1.01 else null
	if _error != null:
		_error = _error * exp(-delta / EASING) if _error.length() > 0.001 else null
	var offset: Variant = _sum(_error, _undrawn)
	if offset != null:
		_position = _body.position.read()
		_body.position.write(_position + offset)


func _begin(applied: int, state: Array) -> void:
	var first := Step.new()
	first.number = applied
	first.state = state
	first.on_floor = _body.is_on_floor()
	_body.write(state, first.on_floor)
	_steps.append(first)
	last = applied


func _index_of(number: int) -> int:
	var index := number - _steps[0].number if _steps else -1
	return index if index >= 0 and index < _steps.size() else -1


func _run(one: Step, delta: float) -> void:
	_move.call(one.command.duplicate(), delta)
	one.state = _body.read()
	one.on_floor = _body.is_on_floor()


func _sum(a: Variant, b: Variant) -> Variant:
	return a if b == null else b if a == null else a + b
