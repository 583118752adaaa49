## One property of a node, and the field or fields that carry it.

const Values := preload("values.gd")

## Vectors with these names travel as one field for each axis, with this prefix, which is how every
## other client finds a position and a velocity.
const SPREAD: Dictionary[String, String] = {
	"position": "", "global_position": "", "velocity": "v", "linear_velocity": "v"
}

const TURNS: Dictionary[String, float] = {"rotation": TAU, "rotation_degrees": 360.0}

## The types that have a distance between two values.
const BLENDING: Array[int] = [TYPE_FLOAT, TYPE_VECTOR2, TYPE_VECTOR3, TYPE_VECTOR4, TYPE_QUATERNION]

## Godot's physics and transforms are in 32 bits; anything larger would become infinite.
const LARGEST := 1e30

## Why it cannot be synchronised; empty if it can.
var fault := ""

var _node: Node
var _path: NodePath
var _field: String
var _type: int
## For a vector that is spread: the field of each axis.
var _axes: Dictionary[String, String] = {}


func _init(root: Node, text: String) -> void:
	var target := text.get_slice("=", text.count("=")).strip_edges()
	_node = root
	# In "rotation:y" the first name is a property; in "Sprite:frame" it is a node.
	if root and ":" in target and target.get_slice(":", 0) not in root:
		var child := target.get_slice(":", 0)
		_node = root.get_node_or_null(child) if child else root
		target = target.substr(child.length() + 1)
	if not _node or target.get_slice(":", 0) not in _node:
		fault = "there is no such node or property"
		return
	_path = NodePath(target)
	_field = text.get_slice("=", 0).strip_edges() if "=" in text else target.replace(":", "_")
	if "=" not in text and _node != root:
		_field = "%s_%s" % [_node.name.to_snake_case(), _field]
	var value: Variant = _node.get_indexed(_path)
	_type = typeof(value)
	var faults: Array[String] = []
	Values.plain(value, 32, faults)
	fault = faults[0] if faults else ""
	if _field in SPREAD and (value is Vector2 or value is Vector3):
		for axis in Values.COMPONENTS[_type]:
			_axes[axis] = SPREAD[_field] + axis


func first_field() -> String:
	return _axes.get("x", _field)


## How its field is drawn between samples, where the room declares nothing.
func hints() -> Dictionary:
	if _type == TYPE_QUATERNION:
		return {_field: {"blend": "quaternion"}}
	if _axes or _type not in BLENDING:
		return {}
	var property := str(_path).get_slice(":", 0).trim_prefix("global_")
	if property in TURNS:
		return {_field: {"blend": "angle", "period": TURNS[property]}}
	return {_field: {"blend": "linear"}}


## The property's value, which later changes to the node leave alone.
func read() -> Variant:
	var value: Variant = _node.get_indexed(_path) if is_instance_valid(_node) else null
	return value.duplicate() if typeof(value) >= TYPE_DICTIONARY else value


func write(value: Variant) -> void:
	if is_instance_valid(_node) and typeof(value) == _type:
		_node.set_indexed(_path, value.duplicate() if _type >= TYPE_DICTIONARY else value)


func is_position() -> bool:
	return _axes.get("x") == "x"


func sample(fields: Dictionary) -> void:
	if is_instance_valid(_node):
		spread(_node.get_indexed(_path), fields)


## Puts a value of this property into the fields that carry it.
func spread(value: Variant, fields: Dictionary) -> void:
	for axis in _axes:
		fields[_axes[axis]] = value[axis]
	if _axes.is_empty():
		fields[_field] = value


## The value in [param fields], with [param old] for whatever is missing there or of another shape.
func gather(fields: Dictionary, old: Variant) -> Variant:
	if _axes.is_empty():
		return Values.restore(fields[_field], old) if _field in fields else old
	for axis in _axes:
		var part: Variant = fields.get(_axes[axis])
		if part is float:
			old[axis] = part
	return old


## Any peer may have written the fields, so a value of the wrong shape leaves the property alone.
func show(fields: Dictionary) -> void:
	if not is_instance_valid(_node):
		return
	var old: Variant = _node.get_indexed(_path)
	var value: Variant = gather(fields, old)
	if value is Quaternion:
		value = value.normalized()
	if Values.same(value, old) or (value is float and absf(value) > LARGEST):
		return
	if _type in [TYPE_VECTOR2, TYPE_VECTOR3, TYPE_VECTOR4, TYPE_QUATERNION]:
		if not value.is_finite():
			return
	if old is Array and old.is_typed():
		_show_typed(old, value)
	else:
		_node.set_indexed(_path, value)


func _show_typed(list: Array, items: Array) -> void:
	var like: Variant = type_convert(null, list.get_typed_builtin())
	var typed := list.duplicate()
	typed.assign(items.map(func(item: Variant) -> Variant: return Values.restore(item, like)))
	if typed != list:
		_node.set_indexed(_path, typed)
