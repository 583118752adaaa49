## A predictor's inputs. A command is their values, in their order.
##
## The player and the authority both pass a command through [method checked], so they move alike,
## and nothing that a cheat sends is of another type or beyond its limit.

const TYPES: Array[int] = [TYPE_BOOL, TYPE_INT, TYPE_FLOAT, TYPE_VECTOR2, TYPE_VECTOR3]

## Why some inputs are left out.
var faults: Array[String] = []

var _names: Array[String] = []
var _rest := []
var _limits: Array[float] = []
var _held := []
var _once := {}
var _taken := []


func _init(inputs: Dictionary[String, Variant], limits: Dictionary[String, float]) -> void:
	for name in inputs:
		if typeof(inputs[name]) in TYPES:
			_names.append(name)
			_rest.append(inputs[name])
			_limits.append(absf(limits.get(name, 1.0)))
		else:
			faults.append('the input "%s" is no bool, number, Vector2 or Vector3' % name)
	_held = _rest.duplicate()
	_taken = _rest.duplicate()


## Takes the game's input. Returns false if some of it has an unknown name or another type.
func give(given: Dictionary, once: bool) -> bool:
	var is_sound := true
	if not once:
		_held = _rest.duplicate()
	for name: Variant in given:
		var index := _names.find(str(name))
		var value: Variant = given[name]
		if index >= 0 and _rest[index] is float and value is int:
			value = float(value)
		if index < 0 or typeof(value) != typeof(_rest[index]):
			is_sound = false
		elif once:
			_once[index] = value
		else:
			_held[index] = value
	return is_sound


## Whether the next command differs from the last.
func has_changed() -> bool:
	return _next() != _taken


## The command for the next step.
func take() -> Array:
	_taken = _next()
	_once.clear()
	return _taken


## A sound command that is as near to [param command] as can be.
func checked(command: Variant) -> Array:
	var sound := _rest.duplicate()
	for index in mini(command.size(), sound.size()) if command is Array else 0:
		var value: Variant = command[index]
		if typeof(value) != typeof(sound[index]):
			continue
		if value is bool:
			sound[index] = value
		elif value is int or value is float:
			if is_finite(value):
				sound[index] = type_convert(
					clampf(value, -_limits[index], _limits[index]), typeof(value)
				)
		elif is_finite(value.length()):
			# The margin leaves a vector that was shortened before as it is.
			var is_long: bool = value.length() > _limits[index] * 1.00001
			sound[index] = value.limit_length(_limits[index]) if is_long else value
	return sound


## A command as [code]_move[/code] takes it. An empty one has every input at rest.
func named(command: Array) -> Dictionary:
	var found := {}
	for index in _names.size():
		found[_names[index]] = command[index] if command else _rest[index]
	return found


func _next() -> Array:
	var command := _held.duplicate()
	for index: int in _once:
		command[index] = _once[index]
	return checked(command)
