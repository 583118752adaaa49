## Reads packed updates, which name an entity by a handle and its fields by the bits of a mask.
##
## A busy room spends most of its time here, so the loop reads the commonest numbers by itself.

const Binary := preload("binary.gd")
const Fields := preload("fields.gd")
const Incoming := preload("incoming.gd")
const Replica := preload("replica.gd")

## The bits of a mask.
const MOST_NAMES := 64

var _shapes: Dictionary[int, Shape] = {}


## What a handle stands for.
class Shape:
	var id: int
	var names: Array[String] = []
	## For each name: the bytes of a number on a grid, with its min and step; 0 for a tagged value.
	var widths := PackedByteArray()
	var mins := PackedFloat64Array()
	var steps := PackedFloat64Array()


## Notes what an [code]entity[/code] event says of a handle, under its kind's declarations.
func learn(news: Dictionary, declarations: Dictionary) -> void:
	var shape := Shape.new()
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
	_shapes[int(news.handle)] = shape


## Applies what is left of [param frame], until its end or a fault.
func apply(now: float, frame: Incoming, replica: Replica) -> void:
	var bytes := frame.bytes
	var mask := 0
	var top_bit := false
	while frame.at < frame.end:
		var head := bytes[frame.at]
		if head < 0x80:
			frame.at += 1
		elif bytes[frame.at + 1] < 0x80:
			head += (bytes[frame.at + 1] - 1) << 7
			frame.at += 2
		else:
			head = frame.varint()
		var age := bytes[frame.at]
		if age < 0x80:
			frame.at += 1
		else:
			age = frame.varint()
		var motion := frame.varint() if age & 1 else 0
		if not head & 1:
			mask = frame.varint()
			top_bit = frame.top_bit
		var shape: Shape = _shapes.get(head >> 1)
		if not shape:
			frame.fail()
			return
		var values := {}
		var bits := mask
		var place := 0
		for name in shape.names:
			if bits & 1 or (top_bit and place == MOST_NAMES - 1):
				var width := shape.widths[place]
				if width and frame.at < frame.end:
					var count := bytes.decode_s64(frame.at) & (1 << 8 * width) - 1
					frame.at += width
					values[name] = Fields.multiple(shape.mins[place], count, shape.steps[place])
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
		replica.apply_motion(
			now, frame.n, shape.id, values, frame.time - (age >> 1), motion & 1, teleports
		)
