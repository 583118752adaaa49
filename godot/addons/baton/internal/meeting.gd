## How a host and its guests find each other in a room, and part. Times are in seconds.
##
## The host is the room's trusted server, or else whoever owns the entity with the key
## [constant KEY]: the room picks one however many ask. A guest knocks with the peer id that it
## chose, and the host answers welcome or bye. [code]host.gd[/code] and [code]guest.gd[/code] are
## the two sides, and this is what they share.

enum Kind { HOSTING, CONNECTED, DISCONNECTED, WAITING, RECOVERED, ENDED }

const Tunnel := preload("tunnel.gd")

const KEY := "godot.host"
const KNOCK := "godot.knock"
const WELCOME := "godot.welcome"
const BYE := "godot.bye"

## Tells copies of the addon that cannot understand each other's packets apart. The first had none.
const VERSION := 2.0
const OTHER_VERSION := "host and guest have different versions of the Baton addon: update the older"

const TIMEOUT := 20.0

## The wait before another join grows from the first to the last.
const FIRST_RETRY := 0.2
const LAST_RETRY := 1.0

## How often it looks at who is away.
const WATCH_INTERVAL := 0.1

var tunnel := Tunnel.new()
var news: Array[News] = []
## The ids whose DISCONNECTED is among the news. Packets from a new holder would keep it there.
var parting: Dictionary[int, bool] = {}
var refusing := false
## As the game has set it; negative if it has not.
var timeout := -1.0

var _room: BatonRoom
var _room_name: String
var _options: Dictionary
var _is_over := false
var _join_at := INF
var _retry := FIRST_RETRY
var _watch_at := 0.0
var _away_since: Dictionary[int, float] = {}


## What the engine or the game has yet to be told.
class News:
	var kind: Kind
	var peer: int
	var error: BatonError

	func _init(what: Kind, id := 0, cause: BatonError = null) -> void:
		kind = what
		peer = id
		error = cause


func open(room: BatonRoom, room_name: String, options: Dictionary) -> void:
	_room = room
	_room_name = room_name
	# A new run of the game knows nothing of its last, so it must not get that one's seat.
	_options = options.merged({"resume": false})
	room.join_failed.connect(_on_closed)
	room.closed.connect(_on_closed)
	room.player_left.connect(_on_player_left)
	room.message_received.connect(_on_message)
	tunnel.failed.connect(_on_failed)
	_join()


func close() -> void:
	_is_over = true
	tunnel.close()


func patience() -> float:
	return timeout if timeout >= 0.0 else TIMEOUT


func poll() -> void:
	var now := Time.get_ticks_msec() / 1000.0
	if _is_over:
		return
	if now >= _join_at:
		_join()
	if _room._session.is_open():
		_meet(now)
		tunnel.poll(now, patience())
		if now >= _watch_at and not _is_over:
			_watch_at = now + WATCH_INTERVAL
			_watch(now)


## Ends the connection to a peer from this side.
func dismiss(peer: int, reason: BatonError, announce := true) -> void:
	if peer in tunnel.routes:
		_say_bye(tunnel.routes[peer].player, reason)
		_part(peer, reason, announce)


## Runs every frame while this player is in the room.
func _meet(_now: float) -> void:
	pass


## How long a peer may be away; with 0, this player itself.
func _patience_for(_peer: int) -> float:
	return patience()


func _give_up_on(peer: int) -> void:
	dismiss(peer, BatonError.new("timeout", "the connection was lost for too long"))


func _part(_peer: int, reason: BatonError, _announce: bool) -> void:
	_end(reason)


func _on_closed(error: BatonError) -> void:
	_end(error)


func _on_word(_from: BatonPlayer, _name: String, _said: Dictionary) -> void:
	pass


func _join() -> void:
	_join_at = INF
	_away_since.clear()
	_room.join(_room_name, _options)
	tunnel.attach(_room._session)


func _join_later() -> void:
	_join_at = Time.get_ticks_msec() / 1000.0 + _retry
	_retry = minf(1.5 * _retry, LAST_RETRY)


func _watch(now: float) -> void:
	var is_live := _room.status == "live"
	for peer: int in tunnel.routes.keys() + [0]:
		# While this player is cut off itself, all the others are out of its reach.
		if not (is_live and tunnel.routes[peer].player.presence == "away" if peer else not is_live):
			_away_since.erase(peer)
		elif now - _away_since.get_or_add(peer, now) > _patience_for(peer):
			_away_since.erase(peer)
			if peer:
				_give_up_on(peer)
			else:
				_end(BatonError.new("timeout", "the relay was out of reach for too long"))


func _say_bye(to: BatonPlayer, reason: BatonError) -> void:
	tunnel.say(to, BYE, {"code": reason.code, "message": reason.message})


func _on_message(message: BatonMessage) -> void:
	if _is_over or not message.from:
		return
	var said: Dictionary = message.payload if message.payload is Dictionary else {}
	var peer := tunnel.peer_of(message.from)
	if message.name == BYE and peer:
		_part(peer, _reason_in(said), true)
	else:
		_on_word(message.from, message.name, said)


func _reason_in(bye: Dictionary) -> BatonError:
	return BatonError.new(str(bye.get("code")), str(bye.get("message")))


func _on_player_left(player: BatonPlayer, _reason: BatonError) -> void:
	if tunnel.peer_of(player):
		_part(tunnel.peer_of(player), BatonError.new("closed", "the host has left"), true)


func _on_failed(peer: int, error: BatonError) -> void:
	if peer:
		dismiss(peer, error)
	else:
		_end(error)


## The packets that have arrived are still the engine's to read.
func _end(error: BatonError) -> void:
	if not _is_over:
		_is_over = true
		for peer: int in tunnel.routes.keys():
			tunnel.disconnect_peer(peer)
		news.append(News.new(Kind.ENDED, 0, error))
