extends "meeting.gd"
## The side of every peer but 1. It opens no room and stays in none that has no host, so that the
## host, whenever it comes, decides the room's password and its seats.

const Commands := preload("commands.gd")
const Values := preload("values.gd")

## A host takes the key within a round trip of its join.
const HOSTLESS := 1.0

## How long a host whose socket has closed may take to come back. One that has only lost its
## connection tries again within half a second, and one whose network is down falls silent first.
const CRASH_PATIENCE := 4.0

## The names that the relay makes. Nobody can know one before its room exists.
static var _code := RegEx.create_from_string(r"(?i)^\s*[FHKLMQRWXZ]{4}[\s-]*\d{3}\s*$")

var _id: int
var _needs_server: bool
## Whether a missing host is waited for, and since when.
var _waits: bool
var _since := INF
var _has_said_so := false
var _joined_at := INF
## The host that it has knocked at, and that one's last known presence.
var _host: BatonPlayer
var _presence := "live"
var _has_crashed := false


func _init(id: int) -> void:
	_id = id


func open(room: BatonRoom, room_name: String, options: Dictionary) -> void:
	var own := options.merged({"passive": true, "open": false}, true)
	_needs_server = bool(own.get("trusted", false))
	own.erase("trusted")
	_waits = not Values.same(options.get("open"), false) and not _code.search(room_name)
	room.player_changed.connect(_on_player_changed)
	# A knock or its answer may be among what was lost.
	room.gap.connect(_look_elsewhere)
	super(room, room_name, own)


func _meet(now: float) -> void:
	if tunnel.routes:
		return
	_joined_at = minf(_joined_at, now)
	_since = minf(_since, now)
	var key := _room.entity(Commands.keyed_id(KEY))
	var host := _room.host if _room.host and _room.host.server else null
	if not host and key and not _needs_server:
		host = key.owner
		if host and host.presence == "live" and not Values.same(key.state.get("version"), VERSION):
			_end(BatonError.new("version", OTHER_VERSION))
			return
	if host and host != _host:
		_host = host
		tunnel.say(host, KNOCK, {"id": _id, "version": VERSION})
	if now - _since > patience() or (not host and now - _joined_at > HOSTLESS):
		_look_elsewhere()
	elif host and host.presence == "away":
		_say_waiting(_missing())


func _look_elsewhere() -> void:
	if tunnel.routes.is_empty():
		_room.leave()


func _missing() -> BatonError:
	var what := 'the room "%s"' % _room_name if _room_name.strip_edges() else "a room that suits"
	return BatonError.new(
		"missing", ("no server has " if _needs_server else "nobody hosts ") + what
	)


func _say_waiting(error: BatonError) -> void:
	if not _has_said_so:
		_has_said_so = true
		news.append(News.new(Kind.WAITING, 0, error))


func _on_closed(error: BatonError) -> void:
	var now := Time.get_ticks_msec() / 1000.0
	_since = minf(_since, now)
	_joined_at = INF
	_host = null
	if _is_over or tunnel.routes or error.code not in ["missing", "left", "closed", "expired"]:
		_end(error)
	elif not _waits or now - _since >= patience():
		_end(_missing())
	else:
		_say_waiting(_missing())
		_join_later()


func _on_word(from: BatonPlayer, name: String, said: Dictionary) -> void:
	if from != _host or tunnel.routes or not _room._session.is_open():
		return
	if name == WELCOME and said.get("place") is float:
		tunnel.place = int(said.place)
		tunnel.connect_peer(from, 1)
		news.append(News.new(Kind.CONNECTED, 1))
	elif name == BYE and _reason_in(said).code == "locked" and _room_name.strip_edges().is_empty():
		# Quick match chose this room just before it was locked.
		_look_elsewhere()
	elif name == BYE:
		_end(_reason_in(said))


func _on_player_changed(player: BatonPlayer) -> void:
	if player != _host or tunnel.routes.is_empty() or player.presence == _presence:
		return
	_has_crashed = _presence == "live" and player.presence == "away" and not player.server
	if _presence == "live":
		news.append(
			News.new(Kind.WAITING, 1, BatonError.new("timeout", "the host does not answer"))
		)
	elif player.presence == "live":
		news.append(News.new(Kind.RECOVERED))
	_presence = player.presence


func _patience_for(peer: int) -> float:
	return CRASH_PATIENCE if peer and _has_crashed and timeout < 0.0 else patience()
