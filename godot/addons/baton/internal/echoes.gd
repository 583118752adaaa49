extends "reader.gd"
## Reads events that say only how they differ from an earlier one, which the room has put in a slot.

enum Code { SAME, ADDED, REPLACED }

## The first tags of an event that a slot is to hold, and of an echo. Each slot has one of both.
const KEEP := 16
const ECHO := 32

## What to count for each event besides its bytes, since the room's window counts an echo as whole.
const HIDDEN_BYTES := 32

var _slots: Dictionary[int, Variant] = {}
## The codes of the last byte that are still to come, below a 1 that marks their end.
var _codes := 1


## Reads the next item of a frame's events.
func event() -> Variant:
	var tag := bytes[at]
	if tag < KEEP or tag >= ECHO + 16:
		return value()
	at += 1
	_codes = 1
	var held: Variant = value() if tag < ECHO else _slots.get(tag & 15)
	if held is not Dictionary:
		return null
	if tag >= ECHO:
		_change(held, held.keys())
	_slots[tag & 15] = held
	# The game may change what it is handed.
	return held.duplicate(true)


## Gives a list or an object the leaves of an echo.
func _change(parent: Variant, keys: Array) -> void:
	for key: Variant in keys:
		var earlier: Variant = parent[key]
		if earlier is Dictionary:
			_change(earlier, earlier.keys())
		elif earlier is Array:
			_change(earlier, range(earlier.size()))
		elif at > end:
			return
		else:
			if _codes == 1:
				_codes = 256 | bytes[at]
				at += 1
			var code := _codes & 3
			_codes >>= 2
			if code == Code.ADDED and earlier is float:
				var zigzag := varint()
				parent[key] = earlier + (zigzag >> 1 ^ -(zigzag & 1))
			elif code == Code.REPLACED:
				parent[key] = value(0)
			elif code != Code.SAME:
				fail()
