extends Object
## One join: its parts, and its course from joining to closed. The parts all know the session, so
## it is not reference-counted: the room node frees it.

## The join succeeded, with null, or failed.
signal answered(error: BatonError)
## Another player's packets have come, in a frame that no later one has overtaken or not.
signal packets_received(from: int, payload: Array, is_newest: bool)
## Both streams have begun anew, and what was under way is lost.
signal restarted
## Frames are about to be sent.
signal flushing

const Address := preload("address.gd")
const Clock := preload("clock.gd")
const Commands := preload("commands.gd")
const Connection := preload("connection.gd")
const Events := preload("events.gd")
const Incoming := preload("incoming.gd")
const Inputs := preload("inputs.gd")
const Link := preload("link.gd")
const Messages := preload("messages.gd")
const Outbox := preload("outbox.gd")
const Replica := preload("replica.gd")
const Roster := preload("roster.gd")
const Search := preload("search.gd")
const Writes := preload("writes.gd")

## Null once the node has been freed.
var room: BatonRoom
var status := "closed"
## Why it closed, or the last refusal.
var error: BatonError
var id := 0
var resumed := false
var address: Address
var connection: Connection
var clock := Clock.new(Clock.local(), 0.0)
var link := Link.new()
var events := Events.new()
var roster: Roster
var replica: Replica
var outbox: Outbox
var writes: Writes
var commands: Commands
var messages: Messages
var inputs: Inputs
## What a queue has said that the game has yet to hear.
var reports: Array[Dictionary] = []

var _spectating := false
var _own_fields := {}
## The frame of the newest sequenced message on each channel.
var _channels: Dictionary[int, int] = {}


func _init(node: BatonRoom) -> void:
	room = node
	roster = Roster.new(self)
	replica = Replica.new(self)
	outbox = Outbox.new(self)
	writes = Writes.new(self)
	commands = Commands.new(self)
	messages = Messages.new(self)
	inputs = Inputs.new(self)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		for entity: BatonEntity in (
			replica.entities.values() + roster.by_id.values() + events.retired
		):
			entity._drop_handlers()


func open(at: Address, hello: Dictionary) -> void:
	address = at
	_spectating = hello.get("spectate", false)
	_own_fields = hello.get("fields", {})
	if "queue" in hello:
		var search := Search.new(at, hello, link)
		search.reported.connect(_on_reported)
		connection = search
	else:
		connection = Connection.new(at, hello, link)
	connection.welcomed.connect(_on_welcomed)
	connection.frame_received.connect(_on_frame)
	connection.interrupted.connect(_on_interrupted)
	connection.ended.connect(end)
	status = "joining"


func receive(now := Clock.local()) -> void:
	if status != "closed":
		connection.poll(now)
		if messages.calls:
			messages.expire(now)
		if roster.info.phase == "countdown":
			roster.end_countdown()
		replica.advance(now)


func flush() -> void:
	var now := Clock.local()
	flushing.emit()
	if connection and connection.stage == Connection.Stage.OPEN:
		inputs.tick(now)
		if outbox.is_ready(now):
			outbox.flush(now)


func leave() -> void:
	if status != "closed" and not is_leaving():
		outbox.commit_all()
		outbox.push({"op": "leave"})
		connection.leave(Clock.local())
		if connection.stage == Connection.Stage.OPEN:
			outbox.flush(Clock.local())


func end(cause: BatonError) -> void:
	var had_joined := not events.muted
	error = cause
	replica.cues.play(INF)
	events.muted = false
	messages.fail_calls(cause)
	_set_status("closed")
	events.tell(room, &"closed" if had_joined else &"join_failed", [cause])
	if not had_joined:
		events.tell(self, &"answered", [cause])


func is_leaving() -> bool:
	return connection.leave_by < INF


## Room time in milliseconds.
func time() -> float:
	return Clock.local() - clock.offset + maxf(clock.rtt, 0.0) / 2.0


func stats() -> Dictionary:
	var found := {"rtt": maxf(link.rtt, 0.0), "jitter": link.jitter, "queued_bytes": link.backlog}
	return found.merged(connection.counts if connection else {})


## One of the relay's limits, by its name in the welcome.
func limit(what: String) -> int:
	return int(connection.welcome[what])


## Tells the game that a command was refused. Always false, for the command to return.
func refuse(code: String, message: String) -> bool:
	error = BatonError.new(code, message)
	report(error)
	return false


## An error that nobody listens for goes to the debugger instead.
func report(cause: BatonError) -> void:
	if not room or not room.error_occurred.has_connections():
		push_error("Baton: %s" % cause)
	else:
		room.error_occurred.emit(cause)


## Whether commands are taken.
func is_open() -> bool:
	return (status == "live" or status == "reconnecting") and not is_leaving()


func check_open() -> bool:
	return is_open() or refuse("invalid", "this player has not joined yet, or has left")


func check_seat() -> bool:
	return check_open() and (not _spectating or refuse("authority", "a spectator can only watch"))


func check_faults(faults: Array[String], about: String) -> bool:
	return faults.is_empty() or refuse("invalid", "%s: %s" % [about, faults[0]])


func _set_status(next: String) -> void:
	if status != next:
		status = next
		events.tell(room, &"status_changed", [next])


func _on_reported(report: Dictionary) -> void:
	reports.append(report)


func _on_interrupted() -> void:
	if status == "live":
		_set_status("reconnecting")


func _on_welcomed(now: float, welcome: Dictionary) -> void:
	resumed = resumed if id else "resumed" in welcome
	id = int(welcome.id)
	# The room may have been restarted, with its clock paused meanwhile.
	clock.reset(now, welcome.time)
	_channels.clear()
	replica.reconnect()
	if "got" in welcome:
		outbox.resend()
		if not roster.syncing:
			_set_status("live")
		return
	events.tell(self, &"restarted")
	roster.start_anew()
	replica.start_anew()
	writes.unconfirmed.clear()
	commands.spawned = int(welcome.get("spawned", 0))
	inputs.sent = int(welcome.get("input", 0))
	messages.fail_calls(BatonError.new("restart", "the room restarted before the answer came"))
	if is_leaving():
		outbox.push({"op": "leave"})


func _on_frame(now: float, frame: Incoming) -> void:
	var is_newest := link.receive(now, frame)
	clock.observe(now, frame.time, link.rtt)
	for event: Dictionary in frame.events:
		link.received += 1
		_apply(now, frame.n, is_newest, event)
	if is_newest:
		for update: Dictionary in frame.updates:
			replica.apply_update(now, frame.n, update)
		if frame.at < frame.end:
			replica.packed.apply(now, frame, replica)
	for event: Dictionary in frame.loose:
		if event.op == "message" and event.message.get("delivery") == "sequenced":
			var channel := int(event.message.get("channel", 0))
			if frame.n < _channels.get(channel, 0):
				continue
			_channels[channel] = frame.n
		_apply(now, frame.n, is_newest, event)


## An event that this version does not know is skipped. The view catches up with a change to the
## whole room, and nothing ordered comes before a spawn that it followed.
func _apply(now: float, frame: int, is_newest: bool, event: Dictionary) -> void:
	match event.op:
		"packets":
			events.run(packets_received.emit.bind(int(event.from), event.payload, is_newest))
		"room":
			replica.cues.play(INF)
			roster.apply_info(event.info)
		"player":
			roster.apply_player(event.player)
		"left":
			replica.cues.play(INF)
			roster.remove(int(event.id), BatonError._from_wire(event.reason))
		"fields":
			replica.apply_schema(event.get("fields", {}), _own_fields)
		"entity":
			replica.apply_sync(now, frame, event.entity)
		"exit":
			replica.drop(int(event.id), false)
		"despawn":
			replica.despawn(now, int(event.id))
		"synced":
			_on_synced()
		"message":
			if "delivery" not in event.message and "effect" not in event.message:
				replica.cues.reveal_all()
			replica.cues.reveal(int(event.message.get("entity", -1)))
			messages.deliver(event.message)
		"reply":
			replica.cues.reveal_all()
			var failure := BatonError._from_wire(event.error) if "error" in event else null
			messages.answer(int(event.call), failure if failure else event.get("payload"))
		"error":
			error = BatonError._from_wire(event.error)
			events.run(report.bind(error))
		"closed":
			connection.verdict = BatonError._from_wire(event.error)


func _on_synced() -> void:
	if status == "joining" and is_leaving():
		return
	replica.drop_stale()
	roster.finish_sync()
	events.tell(room, &"gap")
	var first := events.muted
	events.muted = false
	_set_status("live")
	if first:
		events.tell(room, &"joined")
		events.tell(self, &"answered", [null])
		roster.announce()
		replica.announce()
		events.release_early()
