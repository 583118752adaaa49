## Builds the frames that go to the room. Times are in milliseconds.

const Binary := preload("binary.gd")
const Frame := preload("frame.gd")
const Link := preload("link.gd")
const Reader := preload("reader.gd")
const Session := preload("session.gd")

## The least time between frames of state: just under a 60 Hz game's frame.
const SEND_INTERVAL := 15.0

## The least time between any two flushes, so that no frame rate passes the relay's message rate.
const FLUSH_INTERVAL := 2.0

const FRAME_BYTES := 16_000

## An unreliable frame, with its header, fits one datagram.
const DATAGRAM_BYTES := 1050

## What a frame and an operation put around a value, generously.
const ENVELOPE_BYTES := 1024

var _session: Session
var _link: Link
var _frame := Frame.new()
## Entities with writes to send, longest waiting first, and those that have yet to come to rest.
var _unsent: Dictionary[int, bool] = {}
var _moving: Dictionary[int, bool] = {}
var _state_at := 0.0
var _flush_at := 0.0


func _init(session: Session) -> void:
	_session = session
	_link = session.link
	_link.settled.connect(_on_settled)


## Queues a request whatever the backlog, and returns its number in the lane.
func push(operation: Dictionary) -> int:
	return _link.push(Binary.encode(operation))


## Queues a request if it may be sent, and returns its number in the lane, or else 0. Messages stop
## at the backlog limit; other requests have as much again, so that they still get through.
func request(operation: Dictionary) -> int:
	var bytes := Binary.encode(operation)
	if not _session.check_open() or not check_size(bytes, operation.op):
		return 0
	var most := 2 * _session.limit("backlogBytes")
	if _link.backlog >= most:
		_session.refuse("limit", "the queue to the room is limited to %d bytes" % most)
		return 0
	return _link.push(bytes)


func largest() -> int:
	return _session.limit("messageBytes") - ENVELOPE_BYTES


func check_size(bytes: PackedByteArray, about: String) -> bool:
	if bytes.size() <= largest():
		return true
	return _session.refuse("limit", "%s: its size is limited to %d bytes" % [about, largest()])


func is_backed_up() -> bool:
	return _link.backlog >= _session.limit("backlogBytes")


## Notes that an entity has writes to send.
func enqueue(entity: BatonEntity) -> void:
	if entity._outgoing:
		_unsent[entity.id] = true
		if not entity._outgoing.rest:
			_moving[entity.id] = true


## After a cut nobody knows which updates arrived, so all are sent again.
func resend() -> void:
	_link.rewrite(_refreshed)
	for entity: BatonEntity in _session.replica.entities.values():
		if entity._outgoing:
			entity._outgoing.baseline = 0
			enqueue(entity)


## Puts an entity's unconfirmed writes in the lane, ahead of whatever is asked next.
func commit(entity: BatonEntity) -> void:
	if _is_pending(entity):
		_commit(entity, entity._outgoing.update_of(entity))


func commit_all() -> void:
	for entity: BatonEntity in _session.replica.entities.values():
		commit(entity)


## Whether the last flush is long enough ago.
func is_ready(now: float) -> bool:
	return now >= _flush_at


func flush(now: float) -> void:
	if _link.lossy:
		_link.expire(now)
	if _moving:
		_come_to_rest(now)
	var frame := _frame
	var state_is_due := now >= _state_at
	var limit := mini(FRAME_BYTES, _session.limit("messageBytes") >> 1)
	var state_limit := mini(limit, DATAGRAM_BYTES) if _link.lossy else limit
	while _unsent or _link.is_due(now):
		if _link.lane_is_open():
			_link.write_events(frame, limit)
			if not _link.has_unsent() and not (_link.lossy and frame.size):
				_link.write_loose(frame, state_limit)
				if state_is_due and _unsent and _link.has_credit() and not is_backed_up():
					_state_at = now + SEND_INTERVAL
					_write_state(frame, state_limit)
		if frame.size or now >= _link.due_at:
			_flush_at = now + FLUSH_INTERVAL
			var reliable := frame.sections & Frame.EVENTS or frame.size > FRAME_BYTES
			_session.connection.send(_link.seal(now, frame), reliable)
			frame.clear()
		elif not (_link.has_unsent() and _link.lane_is_open()):
			return


## Positions that were queued ahead of messages while the link was down become the newest, so that
## nobody watches the absence replayed. Writes from before a change of structure stay as they were.
func _refreshed(bytes: PackedByteArray) -> Variant:
	var reader := Reader.new()
	reader.open(bytes.duplicate())
	var operation: Dictionary = reader.value()
	if operation.op not in ["write", "send", "packets", "reply", "input", "add"]:
		return null
	var update: Dictionary = operation.get("update", {})
	var entity: BatonEntity = _session.replica.entities.get(int(update.get("id", -1)))
	if not entity or not entity._outgoing or entity._paused or update.epoch != entity._epoch():
		return bytes
	for field: String in update.get("set", {}):
		if entity.state.get(field) is float:
			update.set[field] = entity.state[field]
	update.merge({"time": entity._outgoing.time, "teleports": entity._teleports}, true)
	return Binary.encode(operation)


func _is_pending(entity: BatonEntity) -> bool:
	if not entity or not entity._outgoing or entity._paused:
		return false
	return entity._outgoing.count > entity._outgoing.baseline


func _commit(entity: BatonEntity, update: Dictionary) -> void:
	entity._outgoing.baseline = entity._outgoing.count
	var bytes := Binary.encode({"op": "write", "update": update})
	if bytes.size() <= largest():
		_link.push(bytes)
		return
	# Each value was checked to fit a message by itself.
	var values: Dictionary = update.get("set", {})
	update.erase("set")
	push({"op": "write", "update": update})
	update.erase("remove")
	for field: String in values:
		push({"op": "write", "update": update.merged({"set": {field: values[field]}})})


func _write_state(frame: Frame, limit: int) -> void:
	for id: int in _unsent.keys():
		var entity: BatonEntity = _session.replica.entities.get(id)
		if _is_pending(entity):
			# An unreliable update must not overtake the request that it depends on.
			if _link.lossy and entity._gate > _link.acked:
				continue
			var update := entity._outgoing.update_of(entity)
			var bytes := Binary.encode(update)
			if bytes.size() > limit or "remove" in update:
				_commit(entity, update)
			elif not frame.add(Frame.UPDATES, bytes, limit):
				return
			elif _link.lossy:
				frame.carried[id] = entity._outgoing.count
			else:
				entity._outgoing.baseline = entity._outgoing.count
		_unsent.erase(id)


func _come_to_rest(now: float) -> void:
	for id: int in _moving.keys():
		var entity: BatonEntity = _session.replica.entities.get(id)
		if not entity or not entity._outgoing:
			_moving.erase(id)
		elif entity._outgoing.settle(now):
			_moving.erase(id)
			enqueue(entity)


func _on_settled(carried: Dictionary[int, int], delivered: bool) -> void:
	for id in carried:
		var entity: BatonEntity = _session.replica.entities.get(id)
		if entity and entity._outgoing and delivered:
			entity._outgoing.baseline = maxi(entity._outgoing.baseline, carried[id])
		elif entity:
			enqueue(entity)
