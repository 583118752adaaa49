extends "meter.gd"
## Moves and draws in a room that others fill, and prints what a frame and an update cost.
##
## Arguments: LABEL, a relay's URL, the number of players to wait for.

var _room := BatonRoom.new()
var _drawn := 0.0


func _run() -> void:
	root.add_child(_room)
	await _room.join("bench", {"url": arguments[1]})
	_room.me.set_team("watchers")
	while _room.players.size() < arguments[2].to_int():
		await process_frame
	await create_timer(2).timeout
	var updates := [0]
	var count := func(field: String, _value: Variant, _old: Variant) -> void:
		updates[0] += int(field == "x")
	var bot := _room.players[_room.players.size() >> 1]
	bot.changed.connect(count)
	var before := _room.stats
	var time := await _measure()
	var received: float = _room.stats.bytes_in - before.bytes_in
	var sent: float = _room.stats.bytes_out - before.bytes_out
	var frames: int = _room.stats.frames_out - before.frames_out
	var count_in: float = updates[0] * (_room.players.size() - 1)
	var row := [arguments[0], time / 1000, sent / frames, received / count_in, count_in / FRAMES]
	print("| %s | %.2f | %.0f | %.1f | %.0f |" % row)
	# So that any other that is measured beside this one has the same room to its end.
	await create_timer(2).timeout


func _process(_delta: float) -> bool:
	if _room.status == "live":
		var place := Vector2.from_angle(_room.time) * 300.0
		_room.me.set_fields({"x": place.x, "y": place.y})
		for player in _room.players:
			_drawn += player.view.get("x", 0.0)
	return false
