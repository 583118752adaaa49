extends "echoes.gd"
## One frame from the room. After [method read], the bytes that are left are its packed updates.

const Frame := preload("frame.gd")

## Flags that this client never sends. The first comes only to one that has sent it.
const LOSSY := 64
const TRENDING := 128

var n := 0
var time := 0.0
## Each is 0 if the frame has none.
var ack := 0
var held := 0
var missed := 0
var got := 0
var events := []
var loose := []
var updates := []
## How many of its packed updates, from the first, are trending.
var trending := 0
## Whether there is more to it than a header.
var has_content := false


## Returns whether [param message] is a frame.
func read(message: PackedByteArray) -> bool:
	open(message, 1)
	var flags := bytes[0]
	n = varint()
	time = varint()
	ack = varint() if flags & Frame.ACK else 0
	held = varint() if flags & Frame.ACK else 0
	missed = varint() if flags & Frame.MISSED and at <= end else 0
	got = varint() if flags & Frame.GOT and at <= end else 0
	has_content = at < end
	events = _section() if flags & Frame.EVENTS else []
	loose = _section() if flags & Frame.LOOSE else []
	updates = _section() if flags & Frame.UPDATES else []
	trending = varint() if flags & TRENDING and at <= end else 0
	return not flags & LOSSY and at <= end


func _section() -> Array:
	var items := []
	while at < end and bytes[at]:
		var item: Variant = event()
		if item is not Dictionary:
			fail()
		items.append(item)
	at += 1
	return items
