extends "connection.gd"
## A connection that first waits in a queue. Times are in milliseconds.
##
## The wait has a transport of its own, which speaks JSON. When that says that a match is found, the
## ordinary join begins. If the match is called off, the wait goes on.

## The relay has said how the wait is going.
signal reported(status: Dictionary)

const Options := preload("options.gd")

## What a match takes besides a join's options.
const OPTIONS := {
	"queue": Options.TEXT,
	"party": Options.TEXT,
	"players": Options.NUMBER,
	"teams": [TYPE_INT, TYPE_FLOAT, TYPE_ARRAY],
	"wait": Options.NUMBER,
}
const QUEUE_KEYS: Array[String] = ["players", "teams", "minPlayers", "wait"]
## The keys of the join's hello that the queue's has too.
const SHARED_KEYS: Array[String] = [
	"baton", "secret", "guest", "token", "game", "party", "version", "scene", "settings", "spectate"
]

var _request: PackedByteArray
var _wire: Transport
var _has_asked := false
var _is_called := false
## Without a wire, when to open one. With one, when to give up on a silent relay.
var _wire_deadline := 0.0
var _answered_at := INF


func _init(address: Address, options: Dictionary, link: Link) -> void:
	super(address, options, link)
	var request := {"queue": {"name": _hello.queue}}
	for key in QUEUE_KEYS:
		request.queue[key] = _hello.get(key)
	for key in SHARED_KEYS:
		request[key] = _hello.get(key)
	_request = JSON.stringify(request, "", false, true).to_utf8_buffer()
	_hello["matched"] = _hello.queue
	for key: String in OPTIONS:
		_hello.erase(key)
	_deadline = INF


## The relay knows a party's players by their identities, so the match is asked for as the same one.
static func with_party(options: Dictionary) -> Dictionary:
	var party: Variant = options.get("party")
	if not is_instance_valid(party) or party is not BatonRoom or not party.me:
		return options
	var hello: Dictionary = party._session.connection._hello
	var same_player := {
		"url": party._session.address.url,
		"tls": party._session.address.tls,
		"name": party.me.name,
		"game": hello.get("game"),
		"token": hello.get("token"),
		"guest": hello.guest if hello.guest else false,
	}
	return options.merged(same_player).merged({"party": party.room_name}, true)


func poll(now: float) -> void:
	if not welcome and stage != Stage.ENDED:
		_listen(now)
		if _is_called and _is_waiting():
			_is_called = false
			_deadline = now
	super(now)


func _is_waiting() -> bool:
	return stage == Stage.WAITING and _deadline == INF


func _listen(now: float) -> void:
	# The relay closes the wire when the match is on. Asking again then would give up the seat.
	if not _wire and now >= _wire_deadline and _is_waiting():
		_wire = _address.open("")
		_has_asked = false
		_wire_deadline = now + (SILENCE if _answered_at < INF else JOIN_PATIENCE)
	if not _wire:
		return
	var messages := _wire.poll()
	if _wire.is_open and not _has_asked:
		_has_asked = true
		_answered_at = minf(_answered_at, now)
		_wire.send(_request, true)
	for message in messages:
		var json := JSON.new()
		json.parse(message.get_string_from_utf8())
		if json.data is not Dictionary or "baton" in json.data:
			_lose_wire(now, BatonError.new("version", "%s has no queues" % _address.url))
			return
		_hear(now, json.data)
	if _wire.close_code >= 0:
		_lose_wire(now, BatonError._from_close(_wire.close_code, _wire.close_reason))
	elif now >= _wire_deadline:
		_lose_wire(now, BatonError.new("unreachable", ""))


func _hear(now: float, news: Dictionary) -> void:
	_answered_at = now
	_wire_deadline = now + SILENCE
	_backoff = FIRST_BACKOFF
	if news.get("op") == "matched":
		_is_called = true
	elif news.get("op") == "waiting":
		var status := {}
		for key: String in ["waiting", "seconds", "missing"]:
			status[key] = int(news.status.get(key, 0))
		reported.emit(status)


func _lose_wire(now: float, error: BatonError) -> void:
	_close_wire()
	_wire_deadline = now + _backoff * _random.randf_range(0.5, 1.0)
	_backoff = minf(_backoff * 1.5, LAST_BACKOFF)
	var passing := error.code in ["unreachable", "restart", "timeout", "left"]
	if passing and _answered_at < INF and now - _answered_at < JOIN_PATIENCE:
		return
	if error.code == "unreachable":
		error.message = "no relay answers at %s" % _address.url
	_close(1000)
	_end(error)


func _close_wire() -> void:
	_is_called = false
	if _wire:
		_wire.close(1000)
		_wire = null


## Until the match is on there is no seat, and closing the wire frees the place at once.
func leave(now: float) -> void:
	_close_wire()
	_wire_deadline = INF
	super(now)


func _welcome(now: float, message: Dictionary) -> void:
	_close_wire()
	super(now, message)


func _disconnected(now: float, cause: BatonError) -> void:
	# A first join gives up at once on a relay that it cannot reach, but this one is restarting.
	var is_off: bool = cause.code == "expired" or cause.code == "unreachable" and not _ever_opened
	if is_off and not welcome and leave_by == INF:
		_down_since = INF
		_enter(Stage.WAITING, INF)
	else:
		super(now, cause)


func _end(error: BatonError) -> void:
	_close_wire()
	super(error)
