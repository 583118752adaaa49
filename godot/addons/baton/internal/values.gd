## The values that a room holds.
##
## A plain value is null, a bool, a float, a String, a PackedByteArray, or an Array or a Dictionary
## of those. What a game writes is made plain first, so that its own copy equals everyone else's.

const Binary := preload("binary.gd")

## The keys of the object that stands for each of these types.
const COMPONENTS: Dictionary[int, String] = {
	TYPE_VECTOR2: "xy",
	TYPE_VECTOR2I: "xy",
	TYPE_VECTOR3: "xyz",
	TYPE_VECTOR3I: "xyz",
	TYPE_VECTOR4: "xyzw",
	TYPE_VECTOR4I: "xyzw",
	TYPE_QUATERNION: "xyzw",
}


## A plain copy of [param value]. Whatever cannot be sent is described in [param faults].
static func plain(value: Variant, levels: int, faults: Array[String]) -> Variant:
	var type := typeof(value)
	var copy: Variant = null
	if type in [TYPE_NIL, TYPE_BOOL, TYPE_STRING]:
		copy = value
	elif type == TYPE_INT or type == TYPE_FLOAT:
		copy = float(value)
		if not is_finite(copy):
			faults.append("a number must be finite")
		elif type == TYPE_INT and (value > Binary.EXACT or value < -Binary.EXACT):
			faults.append("a whole number beyond 2^53 would be rounded: send it as text")
	elif type == TYPE_STRING_NAME or type == TYPE_NODE_PATH:
		copy = str(value)
	elif type == TYPE_PACKED_BYTE_ARRAY:
		copy = value.duplicate()
	elif type == TYPE_COLOR:
		copy = "#" + value.to_html(value.a < 1.0)
	elif type < TYPE_DICTIONARY and type not in COMPONENTS:
		faults.append("a value of type %s cannot be sent" % type_string(type))
	elif levels <= 0:
		faults.append("it is nested too deeply")
	else:
		copy = _plain_children(value, levels - 1, faults)
	return copy


## Reads a plain value as the type of [param like]. Gives [param like] back if it is no such thing.
static func restore(value: Variant, like: Variant) -> Variant:
	var type := typeof(like)
	var result: Variant = like
	if type in COMPONENTS and value is Dictionary:
		for key in COMPONENTS[type]:
			if value.get(key) is float:
				result[key] = value[key]
	elif type == TYPE_COLOR and value is String:
		result = Color.from_string(value, like)
	elif type == TYPE_NIL or type == typeof(value):
		result = value.duplicate(true) if value is Array or value is Dictionary else value
	elif (
		(type == TYPE_INT and value is float)
		or (type in [TYPE_STRING_NAME, TYPE_NODE_PATH] and value is String)
	):
		result = type_convert(value, type)
	elif type > TYPE_ARRAY and value is Array:
		var element: Variant = _element(like)
		result = type_convert(
			value.map(func(item: Variant) -> Variant: return restore(item, element)), type
		)
	return result


## Godot's [code]==[/code] fails on operands of different types.
static func same(a: Variant, b: Variant) -> bool:
	return typeof(a) == typeof(b) and a == b


static func _plain_children(value: Variant, levels: int, faults: Array[String]) -> Variant:
	if typeof(value) >= TYPE_ARRAY:
		var items := []
		for item: Variant in value:
			if faults.is_empty():
				items.append(plain(item, levels, faults))
		return items
	var entries := {}
	for key: Variant in COMPONENTS.get(typeof(value), value):
		if faults.is_empty():
			entries[str(key)] = plain(value[key], levels, faults)
	return entries


static func _element(packed: Variant) -> Variant:
	var one: Variant = type_convert([], typeof(packed))
	one.resize(1)
	return one[0]
