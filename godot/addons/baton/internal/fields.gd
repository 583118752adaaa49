## What a room's declarations mean for a field: how it is rounded, and how it is drawn.

const AXES: Dictionary[String, String] = {"x": "vx", "y": "vy", "z": "vz"}

## The usual gap in milliseconds between an entity's samples, until it has been measured.
const FIRST_GAP := 50.0

const LINEAR := {"blend": "linear"}


## The fields that blend: true for those that do so along a line, which is quick to ask, and else
## their declarations. [param hints] are for those that declare no blend.
static func blends(declared: Dictionary, hints: Dictionary) -> Dictionary:
	var found := {}
	for field: String in AXES:
		found[field] = LINEAR
	found.merge(hints, true)
	for field: String in declared:
		if declared[field].has("blend"):
			found[field] = declared[field]
	for field: String in found.keys():
		if found[field].blend == "step":
			found.erase(field)
		elif found[field].blend == "linear":
			found[field] = true
	return found


## A plain value as the room stores it. The room never sends an owner its own values back, so the
## owner rounds its copy in the same way.
static func conform(value: Variant, declared: Dictionary) -> Variant:
	if not (declared.has("min") or declared.has("max") or declared.has("step")):
		return value
	if value is Array or value is Dictionary:
		var copy: Variant = value.duplicate()
		for key: Variant in _keys(value):
			copy[key] = conform(value[key], declared)
		return copy
	return _round(value, declared) if value is float else value


## The value a fraction [param alpha] of the way. What is not a number on both sides does not move.
static func between(from: Variant, to: Variant, alpha: float, declared: Dictionary) -> Variant:
	if typeof(from) != typeof(to):
		return from
	if from is float:
		var way: float = to - from
		if declared.blend == "angle":
			var turn: float = declared.get("period", TAU)
			way -= roundf(way / turn) * turn
		return from + way * alpha if is_finite(way) else from
	if not (from is Array or from is Dictionary):
		return from
	var keys := _keys(from).filter(_keys(to).has)
	if declared.blend == "quaternion":
		return _rotation(from, to, keys, alpha)
	var copy: Variant = from.duplicate()
	for key: Variant in keys:
		copy[key] = between(from[key], to[key], alpha, declared)
	return copy


static func apply(fields: Dictionary, values: Dictionary, removed: Array) -> void:
	fields.merge(values, true)
	for field: String in removed:
		fields.erase(field)


static func any_blends(fields: Array, blending: Dictionary) -> bool:
	for field: String in fields:
		if field in blending:
			return true
	return false


## Follows the gap between samples; 0 is not known yet. One long gap moves it only a little.
static func usual_gap(usual: float, gap: float) -> float:
	if not usual:
		return gap
	return usual + (minf(gap, 2.0 * usual) - usual) / (8.0 if gap > usual else 4.0)


## How long after its last sample an entity is said to be at rest.
static func rest_wait(gap: float) -> float:
	return 1.5 * gap + 10.0


## How many steps a range has. The margin keeps a maximum that divides to just under a whole number.
static func last_step(least: float, most: float, step: float) -> float:
	return floorf((most - least) / step + 1e-6)


## Divides rather than multiplies where that keeps 3 × 0.1 at 0.3.
static func multiple(least: float, count: float, step: float) -> float:
	var per_unit := 1.0 / step
	if per_unit == roundf(per_unit):
		return (least * per_unit + count) / per_unit
	return least + count * step


static func _keys(container: Variant) -> Array:
	return range(container.size()) if container is Array else container.keys()


static func _rotation(from: Variant, to: Variant, keys: Array, alpha: float) -> Variant:
	var a := Vector4.ZERO
	var b := Vector4.ZERO
	for index in 4:
		if keys.size() != 4 or from[keys[index]] is not float or to[keys[index]] is not float:
			return from
		a[index] = from[keys[index]]
		b[index] = to[keys[index]]
	# A quaternion and its negative are the same rotation; take the nearer one.
	var mixed := a.lerp(b if a.dot(b) >= 0.0 else -b, alpha).normalized()
	var copy: Variant = from.duplicate()
	for index in 4 if mixed.is_finite() else 0:
		copy[keys[index]] = mixed[index]
	return copy


static func _round(number: float, declared: Dictionary) -> float:
	var least: float = declared.get("min", -INF)
	var most: float = declared.get("max", INF)
	var step: float = declared.get("step", 0.0)
	var ranged := is_finite(most - least)
	if ranged and declared.get("blend") == "angle" and (number < least or number > most):
		var turn: float = declared.get("period", TAU)
		var wrapped := least + fposmod(number - least, turn)
		number = wrapped if wrapped - most < least + turn - wrapped else least
	if step and ranged:
		var last := last_step(least, most, step)
		return multiple(least, clampf(roundf((number - least) / step), 0.0, last), step)
	if step and absf(number / step) < 1e15:
		number = multiple(0.0, roundf(number / step), step)
	return clampf(number, least, most)
