extends "story.gd"
## Trades values with a Rust peer, which hosts the room.


func test_values():
	var room = await join("Godot")
	room.handle("echo", func(payload, _from): return payload)
	var ball = room.spawn("ball", {}, {"key": "the bäll"})
	same([ball.state, ball.owner], [{"by": "Rust"}, room.host])
	var mine = {
		"text": '\u000b\u0001\t"\\ é😀',
		"numbers": [0.1, -3, 1e-7, 1e30, 1 << 53],
		"bytes": [PackedByteArray([0, 255]), PackedByteArray()],
		"lookalike": {"$bytes": "AA=="},
		"place": Vector3(1, 2.5, 3),
		&"flags": {7: [true, null]},
	}
	room.send("mine", mine)
	await room.closed


func test_thousands_of_keys_that_differ_only_by_nul_stay_apart_and_short():
	var reader = preload("res://addons/baton/internal/reader.gd").new()
	var bytes = PackedByteArray([reader.Binary.Tag.OBJECT])
	reader.Binary.write_varint(bytes, 1 << 13)
	for number in 1 << 13:
		var key = PackedByteArray()
		for bit in 13:
			key.append_array([0] if number >> bit & 1 else [0xEF, 0xBF, 0xBD])
		bytes += PackedByteArray([2 * key.size()]) + key + PackedByteArray([reader.Binary.Tag.NULL])
	reader.open(bytes)
	var keys = reader.value().keys()
	same([keys.size(), reader.has_failed()], [1 << 13, false])
	check(keys.all(func(key): return key.length() < 20), "no key has tried the others' names")
