## The node that a predictor moves. A state is the values of its properties, in their order.

const Fields := preload("fields.gd")
const Property := preload("property.gd")
const Values := preload("values.gd")

var root: Node
## Why some properties are left out.
var faults: Array[String] = []
## How its fields are drawn between samples.
var hints := {}
## Its position, if that is among the properties, and where that is in a state.
var position: Property
var position_index := -1

var _properties: Array[Property] = []


func _init(node: Node, paths: PackedStringArray) -> void:
	root = node
	for path in paths:
		var property := Property.new(node, path)
		if property.fault:
			faults.append('cannot predict "%s": %s' % [path, property.fault])
			continue
		if property.is_position():
			position = property
			position_index = _properties.size()
		_properties.append(property)
		hints.merge(property.hints())


## Whether two states differ by more than [param tolerance] in any number, or in anything else.
static func differ(ours: Array, theirs: Array, tolerance: float) -> bool:
	for index in mini(ours.size(), theirs.size()):
		var a: Variant = ours[index]
		var b: Variant = theirs[index]
		if typeof(a) == typeof(b) and typeof(a) in Property.BLENDING:
			if (absf(a - b) if a is float else (a - b).length()) > tolerance:
				return true
		elif not Values.same(a, b):
			return true
	return false


func blends() -> Dictionary:
	return Fields.blends({}, hints)


func read() -> Array:
	var state := []
	for property in _properties:
		state.append(property.read())
	return state


func is_on_floor() -> bool:
	return (root is CharacterBody2D or root is CharacterBody3D) and root.is_on_floor()


## A character body remembers whether its last move ended on a floor, and has no setter for that. So
## it is snapped to the floor, or moved a hair upward, before it is put in its place for good.
func write(state: Array, on_floor: bool) -> void:
	if (root is CharacterBody2D or root is CharacterBody3D) and root.is_on_floor() != on_floor:
		_write(state)
		if on_floor:
			root.apply_floor_snap()
		else:
			var velocity: Variant = root.velocity
			root.velocity = root.up_direction * 0.01
			root.move_and_slide()
			root.velocity = velocity
	_write(state)


## A state as a room's fields.
func fields(state: Array) -> Dictionary:
	var found := {}
	for index in mini(state.size(), _properties.size()):
		_properties[index].spread(state[index], found)
	return Values.plain(found, 32, [])


## The state in a room's fields. What they lack is as in [param otherwise].
func gather(found: Dictionary, otherwise: Array) -> Array:
	var state := []
	for index in _properties.size():
		state.append(_properties[index].gather(found, otherwise[index]))
	return state


func show(found: Dictionary) -> void:
	for property in _properties:
		property.show(found)


func _write(state: Array) -> void:
	for index in mini(state.size(), _properties.size()):
		_properties[index].write(state[index])
