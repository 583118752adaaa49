## Reads packed updates, which name an entity by a handle and its fields by the bits of a mask.
##
## A busy room spends most of its time here, so the loop reads the commonest numbers by itself.

const Binary := preload("binary.gd")
const Fields := preload("fields.gd")
const Incoming := preload("incoming.gd")
const Replica := preload("replica.gd")

## The bits of a mask.
const MOST_NAMES := 64

## The values of an update that can follow a trend.
const TRENDS := 4

var _shapes: Dictionary[int, Shape] = {}


## What a handle stands for.
class Shape:
	var id: int
	var names: Array[String] = []
	## For each name: the bytes of a number on a grid, with its min and step; 0 for a tagged value.
	var widths := PackedByteArray()
	var mins := PackedFloat64Array()
	var steps := PackedFloat64Array()
	## These stay when the handle is given anew: the mask of its last trending update, and
	## for each of that one's values the place on its grid and how much that had changed.
	var trend_mask := 0
	var trend_top_bit := false
	var lasts := PackedInt64Array([0, 0, 0, 0])
	var changes := PackedInt64Array([0, 0, 0, 0])


## Notes what an [code]entity[/code] event says of a handle, under its kind's declarations.
func learn(news: Dictionary, declarations: Dictionary) -> void:
	var shape: Shape = _shapes.get_or_add(int(news.handle), Shape.new())
	shape.widths.clear()
	shape.mins.clear()
	shape.steps.clear()
	shape.id = int(news.update.id)
	shape.names.assign(news.get("names", news.update.get("set", {}).keys()).slice(0, MOST_NAMES))
	for name in shape.names:
		var declared: Dictionary = declarations.get(name, {})
		var width := 0
		if declared.has_all(["min", "max", "step"]):
			width = 1
			while Fields.last_step(declared.min, declared.max, declared.step) >= 1 << 8 * width:
				width += 1
		shape.widths.append(width)
		shape.mins.append(declared.get("min", 0.0))
		shape.steps.append(declared.get("step", 0.0))


## Applies what is left of [param frame], until its end or a fault.
func apply(now: float, frame: Incoming, replica: Replica) -> void:
	var bytes := frame.bytes
	var trending := frame.trending
	var mask := 0
	var top_bit := false
	var age := 0
	while frame.at < frame.end:
		var head := bytes[frame.at]
		if head < 0x80:
			frame.at += 1
		elif bytes[frame.at + 1] < 0x80:
			head += (bytes[frame.at + 1] - 1) << 7
			frame.at += 2
		else:
			head = frame.varint()
		var is_trending := trending > 0
		var follows := is_trending and head & 1 == 1
		if is_trending:
			trending -= 1
			head >>= 1
		var shape: Shape = _shapes.get(head >> 1)
		if not shape:
			frame.fail()
			return
		if follows and head & 1:
			age &= ~1
		elif bytes[frame.at] < 0x80:
			age = bytes[frame.at]
			frame.at += 1
		else:
			age = frame.varint()
		var motion := frame.varint() if age & 1 else 0
		if follows:
			mask = shape.trend_mask
			top_bit = shape.trend_top_bit
		elif not head & 1:
			mask = frame.varint()
			top_bit = frame.top_bit
		if is_trending:
			shape.trend_mask = mask
			shape.trend_top_bit = top_bit
		var values := {}
		var bits := mask
		var place := 0
		for name in shape.names:
			if bits & 1 or (top_bit and place == MOST_NAMES - 1):
				if shape.widths[place] and frame.at < frame.end + int(follows):
					values[name] = _on_grid(
						frame, shape, place, values.size(), is_trending, follows
					)
				elif bytes[frame.at] == Binary.Tag.SINGLE:
					values[name] = bytes.decode_float(frame.at + 1)
					frame.at += 5
				else:
					values[name] = frame.value()
			bits >>= 1
			place += 1
		if bits or frame.at > frame.end:
			frame.fail()
			return
		var teleports := motion >> 2 if motion & 2 else -1
		var time := frame.time - (age >> 1)
		replica.apply_motion(now, frame.n, shape.id, values, time, motion & 1, teleports)


## Reads value number [param index] of an update, which is for the shape's name at [param place].
## If the update [param follows] its trend, two values share each byte.
func _on_grid(
	frame: Incoming, shape: Shape, place: int, index: int, is_trending: bool, follows: bool
) -> float:
	var count := 0
	if follows and index < TRENDS:
		frame.at += 1 - (index & 1)
		var offset := frame.bytes[frame.at - 1] >> 4 * (index & 1) & 15
		count = shape.lasts[index] + shape.changes[index] + (offset ^ 8) - 8
	else:
		count = frame.bytes.decode_s64(frame.at) & (1 << 8 * shape.widths[place]) - 1
		frame.at += shape.widths[place]
	if is_trending and index < TRENDS:
		shape.changes[index] = count - shape.lasts[index]
		shape.lasts[index] = count
	return Fields.multiple(shape.mins[place], count, shape.steps[place])
