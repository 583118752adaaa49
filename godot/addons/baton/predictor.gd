class_name BatonPredictor
extends Node
## Moves the local player's body at once, while an authority has the last word.
##
## [codeblock]
## func _physics_process(_delta: float) -> void:
##     $Predictor.input({move = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")})
##
## func _move(input: Dictionary, _delta: float) -> void:
##     velocity = input.move * 300.0
##     move_and_slide()
## [/codeblock]
## Add it to the body, and give the body [code]_move[/code]. The authority is peer 1 of Godot's own
## multiplayer, which runs the same function; or, once it has an [member entity], the rules of a
## [BatonRoom]. When the authority disagrees, the body goes back to its word and replays the
## input since. Other players' bodies are smoothed.

## The authority disagreed, and the body ended up this far from where it was predicted.
signal corrected(distance: float)

const _Body := preload("internal/body.gd")
const _Clock := preload("internal/clock.gd")
const _Controls := preload("internal/controls.gd")
const _Forecast := preload("internal/forecast.gd")
const _Steps := preload("internal/steps.gd")
const _Timeline := preload("internal/timeline.gd")
const _Values := preload("internal/values.gd")
const _View := preload("internal/view.gd")

## The node that has [code]_move[/code] and the [member properties].
@export var root_path := ^".."
## All that [code]_move[/code] carries from one step to the next, as for a [BatonSynchronizer].
@export var properties: PackedStringArray = ["position", "velocity"]
## Each input and its value at rest: a [bool], [int], [float], [Vector2] or [Vector3].
## [code]_move[/code] is always given all of them, in these types.
@export var inputs: Dictionary[String, Variant] = {"move": Vector2.ZERO, "jump": false}
## The largest size of a number or a vector among the [member inputs]; 1 if it is not listed.
@export var limits: Dictionary[String, float] = {}
## A difference from the authority up to this is no correction.
@export var tolerance := 0.01
## How often a second peer 1 tells everyone the [member properties].
@export_range(1.0, 60.0) var rate := 30.0
## The peer whose input moves the body. With 0, the one that the root node is named after.
@export var peer := 0

## In a [BatonRoom]: the player that the body stands for. A [BatonSpawner] sets it.
var entity: BatonEntity
## Whether this player's input moves the body.
var is_local: bool:
	get:
		return entity.is_local if entity else _peer() == multiplayer.get_unique_id()
## Whether [code]_move[/code] is running a step again, which is no time for sounds or particles.
var replaying: bool:
	get:
		return _forecast != null and _forecast.replaying
## How often the authority's word has changed the body's present state.
var corrections := 0

var _body: _Body
var _controls: _Controls
var _forecast: _Forecast
var _teleports := 0
## On peer 1: the commands that wait, and the time since it last told everyone.
var _steps: _Steps
var _untold := INF
## On other peers: the newest word of peer 1 that is still to be compared, or the samples to draw.
var _word := []
var _view: _View
var _clock: _Clock
var _stamp := -INF
## Under rules: the part of a step that has passed since the last. Negative if one was taken early.
var _phase := 0.0


func _init() -> void:
	# After the game's nodes have given this frame's input.
	process_physics_priority = 100


func _ready() -> void:
	_body = _Body.new(get_node(root_path), properties)
	_controls = _Controls.new(inputs, limits)
	_forecast = _Forecast.new(_body, _move)
	_steps = _Steps.new(Engine.physics_ticks_per_second)
	for fault in _body.faults + _controls.faults:
		push_error("Baton: %s: %s" % [get_path(), fault])
	if entity and entity._has_room():
		entity._hints.merge(_body.hints)
		entity._session.replica.refresh_blends(entity)
		_body.show(entity.state)


func _process(_delta: float) -> void:
	if entity:
		if entity.in_view and not entity.is_local:
			_body.show(entity.view)
	elif _view:
		_view.timeline.advance(_Clock.local(), _clock.offset)
		_body.show(_view.current())


func _physics_process(delta: float) -> void:
	if entity:
		if entity.is_local and entity.in_view and entity._session.is_open():
			_play_in_room(delta)
	elif _is_connected() and multiplayer.is_server():
		_serve(delta)
	elif _is_connected() and is_local:
		_play_on_server(delta)


## Sets the inputs that each following step takes, or with [param once] the next step alone. Those
## that are left out are at rest. It does nothing for another player's body.
func input(command: Dictionary, once := false) -> void:
	if _controls and not _controls.give(command, once):
		push_error("Baton: %s takes only the inputs %s, in their types" % [get_path(), inputs])


## On the authority, after it has put the body somewhere: nobody draws it on the way there.
func teleport() -> void:
	_teleports += 1
	if entity and entity.has_authority:
		entity.teleport(_body.fields(_body.read()))


## Moves the body by one step. Unless it is overridden, it calls the root node's.
func _move(command: Dictionary, delta: float) -> void:
	_body.root.call(&"_move", command, delta)


func _peer() -> int:
	return peer if peer else get_node(root_path).name.to_int()


func _is_connected() -> bool:
	var link := multiplayer.multiplayer_peer
	return link and link.get_connection_status() == MultiplayerPeer.CONNECTION_CONNECTED


func _correct(applied: int, state: Array, on_floor: Variant, slack: float, delta: float) -> void:
	var distance := _forecast.correct(applied, state, on_floor, slack, delta)
	if distance >= 0.0:
		corrections += 1
		corrected.emit(distance)


func _serve(delta: float) -> void:
	if is_local:
		_steps.count_tick()
	for command: Array in [_controls.take()] if is_local else _steps.take():
		_move(_controls.named(command), delta)
	_untold += delta
	if _untold * rate > 0.999 and multiplayer.get_peers():
		_untold = 0.0
		_take_word.rpc(_steps.time(), _steps.applied, _teleports, _body.is_on_floor(), _body.read())


func _play_on_server(delta: float) -> void:
	if _stamp == -INF:
		return
	_forecast.resume()
	if _word:
		_correct(_word[0], _word[3], _word[2], tolerance, delta)
		if _word[1] != _teleports:
			_teleports = _word[1]
			_forecast.stop_easing()
		_word = []
	var command := _controls.take()
	_forecast.step(_forecast.last + 1, _controls.named(command), delta)
	_take_commands.rpc_id(1, _forecast.last, _steps.repeated(command, _forecast.unconfirmed()))
	_forecast.draw(delta, delta)


func _play_in_room(delta: float) -> void:
	var session := entity._session
	if entity.has_authority:
		_move(_controls.named(_controls.take()), delta)
		entity.set_fields(_body.fields(_body.read()))
		return
	var period: float = 1.0 / maxf(session.roster.info.hz, 1.0)
	# The rules' state is rounded to its declared steps, and this player's is not.
	var slack := tolerance
	for declared: Dictionary in session.replica.schema.get(entity.kind, {}).values():
		slack = maxf(slack, declared.get("step", 0.0))
	_forecast.resume()
	var applied := session.inputs.applied
	_correct(applied, _body.gather(entity.state, _forecast.state_at(applied)), null, slack, period)
	if entity._teleports != _teleports:
		_teleports = entity._teleports
		_forecast.stop_easing()
	_phase += delta / period
	# The rules may tick more slowly than the game, so a changed command does not wait for its turn.
	while session.inputs.can_send() and _phase > (0.0 if _controls.has_changed() else 0.999):
		_phase -= 1.0
		var command := _controls.named(_controls.take())
		_forecast.step(session.inputs.send(_Values.plain(command, 2, [])), command, period)
	_phase = minf(_phase, 1.0)
	_forecast.draw(delta, (1.0 - _phase) * period)


@rpc("any_peer", "unreliable")
func _take_commands(last: Variant, runs: Variant) -> void:
	if _steps and multiplayer.is_server() and multiplayer.get_remote_sender_id() == _peer():
		if last is int and runs is Array:
			_steps.push(last, runs, _controls.checked)


## A game may have made the player this node's authority, so it asks for peer 1 by itself.
@rpc("any_peer", "unreliable")
func _take_word(stamp: float, applied: int, teleports: int, on_floor: bool, state: Array) -> void:
	if multiplayer.get_remote_sender_id() != 1 or stamp <= _stamp or not _body:
		return
	if _stamp == -INF:
		_teleports = teleports
		_body.write(state, on_floor)
	_stamp = stamp
	if is_local:
		_word = [applied, teleports, on_floor, state]
		return
	var now := _Clock.local()
	var fields := _body.fields(state)
	if not _view:
		_clock = _Clock.new(now, stamp)
		_view = _View.new(fields)
		_view.blends = _body.blends()
		_view.timeline = _Timeline.new(_clock.offset)
	_clock.observe(now, stamp, -1.0)
	_view.push(now, stamp, fields, [], false, teleports != _teleports, _clock.offset)
	_teleports = teleports
