## Connecting, greeting, noticing a dead link, and coming back. Times are in milliseconds.

signal welcomed(now: float, welcome: Dictionary)
signal frame_received(now: float, frame: Incoming)
## The link is down, and another try will follow.
signal interrupted
signal ended(error: BatonError)

enum Stage { WAITING, CONNECTING, GREETING, OPEN, ENDED }

const Address := preload("address.gd")
const Binary := preload("binary.gd")
const Incoming := preload("incoming.gd")
const Link := preload("link.gd")
const Transport := preload("transport.gd")

const PROTOCOL := 1

## The room sends something every second, so six without a word mean that the link is dead.
const SILENCE := 6000.0

## How long a first join keeps trying. A sleeping host can take this long to wake.
const JOIN_PATIENCE := 30_000.0

## How long a leave waits for its last messages to get through.
const LEAVE_PATIENCE := 3000.0

## The wait before a retry grows from the first to the last, and chance takes up to half off.
const FIRST_BACKOFF := 100.0
const LAST_BACKOFF := 2000.0

## The largest frame that is put together from parts: several times the state of a full room.
const PARTS_BYTES := 128 << 20

## The first byte of a part of a frame, and of its last part.
const MORE := 0xFE
const LAST := 0xFF

## A close code that tells the relay to keep the seat for its full time.
const RETRYING := 4100

var stage := Stage.WAITING
var transport: Transport
## The last welcome; empty until there is a seat.
var welcome := {}
## The room's own words for the close that follows.
var verdict: BatonError
var leave_by := INF
var counts := {"bytes_in": 0, "bytes_out": 0, "frames_in": 0, "frames_out": 0, "reconnects": 0}

var _address: Address
var _hello: Dictionary
var _link: Link
## When the stage ends if nothing is heard.
var _deadline := 0.0
var _down_since := INF
var _ever_opened := false
var _backoff := FIRST_BACKOFF
## Not the global generator, which a game may have seeded.
var _random := RandomNumberGenerator.new()
var _parts := PackedByteArray()
var _incoming := Incoming.new()


func _init(address: Address, options: Dictionary, link: Link) -> void:
	_address = address
	_link = link
	var secret := Crypto.new().generate_random_bytes(16).hex_encode()
	_hello = options.merged({"baton": PROTOCOL, "secret": secret, "client": 1, "attempt": 0})
	_hello.merge({"patches": true, "trends": true}, true)
	# Unless the game keeps a secret for its player, a guest lasts as long as the seat.
	var guest: Variant = options.get("guest", true)
	if guest is bool:
		_hello["guest"] = secret if guest else null


func poll(now: float) -> void:
	if stage == Stage.WAITING and now >= _deadline:
		transport = _address.open(_hello.get("room", ""))
		_enter(Stage.CONNECTING, now + (SILENCE if welcome else JOIN_PATIENCE))
	if transport:
		_read(now)
	if stage != Stage.ENDED and now >= leave_by:
		_close(1000)
		_end(BatonError.new("left", "this player left"))


func send(bytes: PackedByteArray, reliable: bool) -> void:
	counts.frames_out += 1
	counts.bytes_out += bytes.size()
	transport.send(bytes, reliable)


func leave(now: float) -> void:
	# A hello that is on its way takes a seat, which can be given up only after the welcome.
	leave_by = now + LEAVE_PATIENCE if welcome or stage == Stage.GREETING else now


func _read(now: float) -> void:
	var messages := transport.poll()
	if stage == Stage.CONNECTING and transport.is_open:
		if welcome:
			_hello.merge({"got": _link.received, "stream": welcome.stream}, true)
		# So that a hello that was held up cannot displace a later one.
		_hello.attempt += 1
		send(PackedByteArray([Binary.GREETING]) + Binary.encode(_hello), true)
		_ever_opened = true
		_enter(Stage.GREETING, maxf(_deadline, now + SILENCE))
	for message in messages:
		counts.frames_in += 1
		counts.bytes_in += message.size()
		if not _take(now, message):
			_close(RETRYING)
			_end(BatonError.new("invalid", "%s does not speak Baton's protocol" % _address.url))
			return
	var code := transport.close_code
	if code >= 0:
		var error := BatonError._from_close(code, transport.close_reason)
		transport = null
		_disconnected(now, error)
	elif now >= _deadline:
		_close(RETRYING)
		_disconnected(now, BatonError.new("unreachable", ""))


## Returns whether the message makes sense.
func _take(now: float, message: PackedByteArray) -> bool:
	if stage == Stage.OPEN:
		_deadline = now + SILENCE
	if message.is_empty():
		return false
	if message[0] >= MORE:
		_parts.append_array(message.slice(1))
		if message[0] != LAST:
			return _parts.size() <= PARTS_BYTES
		message = _parts
		_parts = PackedByteArray()
	elif message[0] == Binary.GREETING:
		_incoming.open(message, 1)
		var greeting: Variant = _incoming.value()
		if _incoming.has_failed() or greeting is not Dictionary or "baton" not in greeting:
			return false
		_welcome(now, greeting)
		return true
	var is_frame := _incoming.read(message)
	# On a lossy link a frame can overtake the welcome. It then counts as lost.
	if is_frame and stage == Stage.OPEN:
		frame_received.emit(now, _incoming)
	return is_frame and not _incoming.has_failed()


func _welcome(now: float, message: Dictionary) -> void:
	counts.reconnects += 1 if welcome else 0
	welcome = message
	_hello["room"] = welcome.room
	_down_since = INF
	_backoff = FIRST_BACKOFF
	_enter(Stage.OPEN, now + SILENCE)
	_link.reconnect(now, transport.lossy, welcome.get("got"))
	welcomed.emit(now, welcome)


func _disconnected(now: float, cause: BatonError) -> void:
	var error := verdict if verdict else cause
	verdict = null
	_parts.clear()
	_down_since = minf(_down_since, now)
	if error.code == "unreachable":
		error.message = "no relay answers at %s" % _address.url
	var passing := error.code in ["unreachable", "restart", "timeout"]
	# A relay that comes back has the seat for as long as it has the room's checkpoint.
	var patience := (
		JOIN_PATIENCE + maxf(welcome.get("seatKept", 0), welcome.get("checkpointKept", 0))
	)
	if passing and _ever_opened and now - _down_since < patience:
		_enter(Stage.WAITING, now + _backoff * _random.randf_range(0.5, 1.0))
		_backoff = minf(_backoff * 1.5, LAST_BACKOFF)
		interrupted.emit()
	elif leave_by < INF:
		_end(BatonError.new("left", "this player left"))
	elif passing and welcome:
		_end(
			BatonError.new("expired", "the relay was out of reach for longer than it keeps a seat")
		)
	else:
		_end(error)


func _close(code: int) -> void:
	if transport:
		transport.close(code)
		transport = null


func _end(error: BatonError) -> void:
	_enter(Stage.ENDED, INF)
	ended.emit(error)


func _enter(next: Stage, deadline: float) -> void:
	stage = next
	_deadline = deadline
