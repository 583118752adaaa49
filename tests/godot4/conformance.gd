extends "story.gd"
## Replays the core's conformance cases, from the file in the first argument.

const Address := preload("res://addons/baton/internal/address.gd")
const Transport := preload("res://addons/baton/internal/transport.gd")

var room
var relay
var events := []
var watched := {}
var compared := 0
var trending := 0


class Relay:
	extends Address
	var lossy := false
	var transport := Link.new()

	func open(_room):
		transport.lossy = lossy
		return transport


class Link:
	extends Transport
	var inbox: Array[PackedByteArray] = []

	func poll():
		var messages = inbox
		inbox = []
		return messages


func test_every_case():
	var cases = with_bytes(JSON.parse_string(FileAccess.get_file_as_string(url)))
	for case in cases:
		_test = "%s, %s" % [case.name, "lossy" if case.lossy else "reliable"]
		replay(case)
	check(cases.size() >= 10 and compared > 5000, "there was much to compare")
	check(trending > 50, "trending updates were among it")


func test_no_damaged_frame_is_a_script_error():
	var random = RandomNumberGenerator.new()
	random.seed = 7
	var incoming = preload("res://addons/baton/internal/incoming.gd").new()
	var undamaged = incoming.get_script().new()
	var refused_frames = 0
	for case in with_bytes(JSON.parse_string(FileAccess.get_file_as_string(url))).slice(0, 6):
		for step in case.steps.filter(func(one): return "receive" in one):
			check(step.receive[0] >= 64 or undamaged.read(step.receive.duplicate()), "it is sound")
			incoming._slots = undamaged._slots.duplicate(true)
			for attempt in 10 if step.receive.size() < 2000 else 0:
				var bytes = step.receive.slice(0, random.randi_range(1, step.receive.size()))
				bytes[random.randi() % bytes.size()] = random.randi() % (48 if attempt % 2 else 256)
				refused_frames += 0 if incoming.read(bytes) else 1
	for flags in 64:
		check(not incoming.read(PackedByteArray([flags] + [255])), "it ends early")
	check(refused_frames > 200, "many were refused")


func with_bytes(value):
	if value is Array:
		return value.map(with_bytes)
	if value is not Dictionary:
		return value
	if value.keys() == ["$bytes"]:
		return Marshalls.base64_to_raw(value["$bytes"]) if value["$bytes"] else PackedByteArray()
	for key in value:
		value[key] = with_bytes(value[key])
	return value


func replay(case):
	room = BatonRoom.new()
	relay = Relay.new("ws://relay")
	relay.lossy = case.lossy
	events.clear()
	watched.clear()
	listen()
	var session = room._session
	session.open(relay, {})
	var expected = {}
	for step in case.steps:
		if "look" in step:
			session.receive(step.at)
			settle()
			expected.merge(step.look, true)
			compare(expected, step.at)
			continue
		if "open" in step:
			relay.transport = Link.new()
			relay.transport.is_open = true
			session.connection._enter(session.connection.Stage.WAITING, -INF)
		elif "close" in step:
			relay.transport.close_code = int(step.close)
			relay.transport.close_reason = step.reason
		else:
			relay.transport.inbox.append(step.receive)
		session.replica.cues.play(step.at - 0.001)
		session.connection.poll(step.at)
		trending += session.connection._incoming.trending
		settle()
	check(session.connection._incoming._slots, "it was sent events to keep for echoes")
	session.end(BatonError.new("left", ""))
	session.events.dispatch()
	room.free()


func settle():
	room._session.events.dispatch()


func listen():
	var note = func(about, name): events.append([name, about.id if about is Object else about])
	var names = {
		"status_changed": "status",
		"player_joined": "join",
		"spawned": "spawn",
		"despawned": "despawn",
		"entered": "enter",
		"exited": "exit",
		"host_changed": "host",
		"leader_changed": "leader",
		"scene_changed": "scene",
	}
	for source in names:
		room.connect(source, note.bind(names[source]))
	room.player_left.connect(func(player, why): events.append(["leave", player.id, why.code]))
	room.message_received.connect(note_message)
	room.spawned.connect(watch)
	room.entered.connect(watch)
	watch(room.shared)


func watch(entity):
	if entity not in watched:
		watched[entity] = true
		var id = entity.id
		entity.changed.connect(
			func(field, value, _old): events.append(["change", id, field, value])
		)
		entity.owner_changed.connect(func(): events.append(["owner", id]))
		entity.message_received.connect(note_message)


func note_message(message):
	events.append(["message", message.name, message.payload, message.from.id, message.authority])


func compare(expected, at):
	var found = {"events": events.duplicate()}
	events.clear()
	if room.status != "joining":
		var people = room.players + room.spectators
		found["players"] = people.map(func(player): return player._details)
		found["info"] = room._session.roster.info
		expected.info = expected.info.merged(room._session.roster.DEFAULTS)
		var entities = [room.shared] + people.filter(func(one): return one.in_view) + room.entities
		for entity in entities:
			var id = str(entity.id)
			found.get_or_add("kinds", {})[id] = entity.kind
			found.get_or_add("owners", {})[id] = entity._meta.get("owner")
			found.get_or_add("states", {})[id] = entity.state
			found.get_or_add("views", {})[id] = entity.view
	for key in expected:
		compared += 1
		if (
			not _failed
			and not agree(found.get(key), expected[key], 1e-4 if key == "views" else 0.0)
		):
			var texts = [str(found.get(key)).left(900), str(expected[key]).left(900)]
			check(false, "%s at %.1f:\n%s\nis the core's\n%s" % ([key, at] + texts))


## Godot's JSON parser may be off in the last digit, so even exact numbers have a margin.
func agree(ours, theirs, margin):
	if theirs is float and (ours is float or ours is int):
		return absf(ours - theirs) <= margin + 1e-15 * absf(theirs)
	if typeof(ours) != typeof(theirs) or (ours is not Array and ours is not Dictionary):
		return typeof(ours) == typeof(theirs) and ours == theirs
	var keys = range(theirs.size()) if theirs is Array else theirs.keys()
	var has_them = ours.size() == theirs.size() and (ours is Array or ours.has_all(keys))
	return has_them and keys.all(func(key): return agree(ours[key], theirs[key], margin))
