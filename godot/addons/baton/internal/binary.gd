## Writes values in the protocol's binary encoding. [code]reader.gd[/code] reads them.

enum Tag { NULL, FALSE, TRUE, INTEGER, LARGE, SINGLE, DOUBLE, TEXT, BYTES, LIST, OBJECT, DECIMAL }

## A tag from here on is a word, and from [constant SMALL] on a whole number.
const WORD := 64
const SMALL := 128

## Starts a hello or a welcome.
const GREETING := 0xBA

## Whole numbers beyond this do not survive a float, which is what a game is given.
const EXACT := 1 << 53

const SCALES: Array[float] = [10.0, 100.0, 1000.0, 10000.0]

## The texts that take one byte.
static var words := (
	(
		"op id set time epoch x y z update entity message send name payload from to options "
		+ "delivery input seq command seen rest teleports remove handle meta kind owner relevancy "
		+ "always full spawned names spawn despawn exit parent key distance others all host "
		+ "reliable unreliable sequenced channel call reply authority player slot presence live "
		+ "rtt duty commit requests consumed done vx vy vz $input"
	)
	. split(" ")
)

static var _places := _index(words)


## The bytes of a plain value, in which ints may stand too.
static func encode(value: Variant) -> PackedByteArray:
	var out := PackedByteArray()
	write(out, value)
	return out


static func write(out: PackedByteArray, value: Variant) -> void:
	match typeof(value):
		TYPE_FLOAT:
			_write_float(out, value)
		TYPE_INT:
			write_integer(out, value)
		TYPE_STRING, TYPE_STRING_NAME:
			if value in _places:
				out.append(WORD + _places[value])
			else:
				write_bytes(out, value.to_utf8_buffer(), Tag.TEXT)
		TYPE_DICTIONARY:
			_write_object(out, value)
		TYPE_ARRAY:
			out.append(Tag.LIST)
			write_varint(out, value.size())
			for item: Variant in value:
				write(out, item)
		TYPE_PACKED_BYTE_ARRAY:
			write_bytes(out, value)
		TYPE_BOOL:
			out.append(Tag.TRUE if value else Tag.FALSE)
		_:
			out.append(Tag.NULL)


static func write_varint(out: PackedByteArray, number: int) -> void:
	while number >= 0x80:
		out.append(number & 0x7F | 0x80)
		number >>= 7
	out.append(number)


static func write_integer(out: PackedByteArray, number: int) -> void:
	if number >= 0 and number < SMALL:
		out.append(SMALL + number)
	else:
		_write_signed(out, Tag.INTEGER, number)


static func write_bytes(out: PackedByteArray, bytes: PackedByteArray, tag := Tag.BYTES) -> void:
	out.append(tag)
	write_varint(out, bytes.size())
	out.append_array(bytes)


static func _index(texts: PackedStringArray) -> Dictionary[String, int]:
	var places: Dictionary[String, int] = {}
	for text in texts:
		places[text] = places.size()
	return places


static func _write_signed(out: PackedByteArray, tag: int, number: int) -> void:
	out.append(tag)
	write_varint(out, 2 * number if number >= 0 else -2 * number - 1)


static func _write_object(out: PackedByteArray, entries: Dictionary) -> void:
	out.append(Tag.OBJECT)
	write_varint(out, entries.size())
	for key: String in entries:
		if key in _places:
			out.append(2 * _places[key] + 1)
		else:
			var text := key.to_utf8_buffer()
			write_varint(out, 2 * text.size())
			out.append_array(text)
		write(out, entries[key])


static func _write_float(out: PackedByteArray, number: float) -> void:
	if number == floorf(number) and absf(number) <= EXACT:
		write_integer(out, int(number))
		return
	for place in SCALES.size():
		var scaled := roundf(number * SCALES[place])
		if absf(scaled) < 2e12 and scaled / SCALES[place] == number:
			_write_signed(out, Tag.DECIMAL + place, int(scaled))
			return
	var single := PackedFloat32Array([number])
	out.append(Tag.SINGLE if single[0] == number else Tag.DOUBLE)
	out.append_array(
		(
			single.to_byte_array()
			if single[0] == number
			else PackedFloat64Array([number]).to_byte_array()
		)
	)
