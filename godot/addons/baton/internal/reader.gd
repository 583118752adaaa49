## Reads the protocol's binary encoding. Every number becomes a float, as from Godot's JSON.
##
## Malformed bytes give some value and make [method has_failed] true, so a caller asks only once.

const Binary := preload("binary.gd")

## Far above what a room lets a value nest, and far below what overflows GDScript's stack.
const LEVELS := 100

## Zeros behind the message, so that a number that is cut short needs no check of its own.
const PADDING := 48

## Stands for a character that Godot's strings cannot hold.
const REPLACEMENT := "\ufffd"

var bytes := PackedByteArray()
## The next byte to read, and where the message ends.
var at := 0
var end := 0
## Bit 63 of the last varint, for which a positive int has no room.
var top_bit := false


## Starts on a message, and takes it for its own.
func open(message: PackedByteArray, start := 0) -> void:
	bytes = message
	at = start
	end = bytes.size()
	bytes.resize(end + PADDING)


func has_failed() -> bool:
	return at > end


func fail() -> void:
	at = end + 1


func varint() -> int:
	var number := 0
	var shift := 0
	top_bit = false
	while shift < 63:
		var byte := bytes[at]
		at += 1
		number |= (byte & 0x7F) << shift
		if byte < 0x80:
			return number
		shift += 7
	top_bit = bytes[at] == 1
	at += 1
	return number


## It is one function, and tries the commonest tags first, since a call costs as much as a number.
# gdlint: disable=max-returns
func value(levels := LEVELS) -> Variant:
	if at >= end:
		fail()
		return null
	var tag := bytes[at]
	at += 1
	if tag >= Binary.WORD:
		return float(tag - Binary.SMALL) if tag >= Binary.SMALL else Binary.words[tag - Binary.WORD]
	if tag == Binary.Tag.SINGLE:
		at += 4
		return bytes.decode_float(at - 4)
	if tag == Binary.Tag.DOUBLE:
		at += 8
		return bytes.decode_double(at - 8)
	if tag == Binary.Tag.INTEGER or (tag >= Binary.Tag.DECIMAL and tag < Binary.Tag.DECIMAL + 4):
		var zigzag := varint()
		var half := zigzag >> 1 | int(top_bit) << 62
		var whole := float(-half - 1 if zigzag & 1 else half)
		return (
			whole if tag == Binary.Tag.INTEGER else whole / Binary.SCALES[tag - Binary.Tag.DECIMAL]
		)
	match tag:
		Binary.Tag.BYTES:
			return _take(varint())
		Binary.Tag.OBJECT when levels > 0:
			return _object(levels - 1)
		Binary.Tag.LIST when levels > 0:
			return _list(levels - 1)
		Binary.Tag.TEXT:
			return _text(varint())
		Binary.Tag.FALSE, Binary.Tag.TRUE:
			return tag == Binary.Tag.TRUE
		Binary.Tag.LARGE:
			return varint() + (2.0 ** 63 if top_bit else 0.0)
	if tag != Binary.Tag.NULL:
		fail()
	return null


func _take(length: int) -> PackedByteArray:
	if length > end - at:
		fail()
		return PackedByteArray()
	at += length
	return bytes.slice(at - length, at)


## Godot's own decoder ends a text at a NUL, and drops a byte-order mark at its start.
func _text(length: int) -> String:
	var utf8 := _take(length)
	if not utf8.has(0) and (utf8.is_empty() or utf8[0] != 0xEF):
		return utf8.get_string_from_utf8()
	var safe := " ".to_utf8_buffer()
	for byte in utf8:
		safe.append_array(PackedByteArray([byte]) if byte else REPLACEMENT.to_utf8_buffer())
	return safe.get_string_from_utf8().substr(1)


func _list(levels: int) -> Array:
	var items := []
	var count := varint()
	while count > 0 and at <= end:
		items.append(value(levels))
		count -= 1
	return items


func _object(levels: int) -> Dictionary:
	var entries := {}
	var count := varint()
	while count > 0 and at <= end:
		var head := bytes[at]
		var key := ""
		if head & 1 and head < 0x80:
			at += 1
			key = Binary.words[head >> 1]
		else:
			key = _text(varint() >> 1)
			# Packed updates count an entity's fields, so two that differ must not become one.
			# No two keys get the same suffix, or thousands that collide would try each other's.
			while key in entries and REPLACEMENT in key:
				key += REPLACEMENT + str(entries.size())
		entries[key] = value(levels)
		count -= 1
	return entries
