extends "meeting.gd"
## The side of peer 1, when it is one of the room's players.

const Values := preload("values.gd")

## A host that is still live this long after another came is not a crashed run of that one.
const RIVAL_PATIENCE := 3.0

var _is_hosting := false
var _is_locked := false
var _joined_at := INF
var _kicked: BatonPlayer


func open(room: BatonRoom, room_name: String, options: Dictionary) -> void:
	room.gap.connect(_on_gap)
	super(room, room_name, options)


func _on_gap() -> void:
	_is_locked = _room.locked


func _meet(now: float) -> void:
	_joined_at = minf(_joined_at, now)
	if not _is_hosting:
		_take_role(now - _joined_at)
	elif refusing != _is_locked and _may_lock() and _room.leader == _room.me:
		_is_locked = refusing
		_room.configure({"locked": refusing})


## Locking has quick match pass the room over, and that finds only rooms that the relay has named.
## A chosen name stays open, or a host that has crashed could not come back to it.
func _may_lock() -> bool:
	return _room_name.strip_edges().is_empty()


func _spawn_key() -> BatonEntity:
	return _room.spawn(KEY, {"version": VERSION}, {"key": KEY, "orphan": "despawn"})


func _take_role(waited: float) -> void:
	var is_served := _room.host and _room.host.server
	var key := null if is_served else _spawn_key()
	var holder: BatonPlayer = key.owner if key else null
	var has_rival := holder and holder.presence == "live" and waited > RIVAL_PATIENCE
	if not key and not is_served:
		_end(_room._session.error)
	elif holder == _room.me:
		_begin()
		# It may have replaced a host with another number of seats.
		if _options.get("max_players") != null and _room.leader == _room.me:
			_room.configure({"maxPlayers": _options.max_players})
	elif is_served or has_rival or waited > patience():
		_end(BatonError.new("taken", 'the room "%s" has a host already' % _room.room_name))
	elif holder and holder != _kicked and holder.presence == "away" and _room.leader == _room.me:
		_kicked = holder
		_room.kick(holder, "another player hosts this room now")


func _begin() -> void:
	_is_hosting = true
	news.append(News.new(Kind.HOSTING))


func _on_word(from: BatonPlayer, name: String, said: Dictionary) -> void:
	if name != KNOCK or tunnel.peer_of(from):
		return
	var id: float = said.id if said.get("id") is float else 0.0
	if not Values.same(said.get("version"), VERSION):
		_say_bye(from, BatonError.new("version", OTHER_VERSION))
	elif from.spectator:
		_say_bye(from, BatonError.new("authority", "a peer needs a seat: leave out spectate"))
	elif refusing:
		_say_bye(from, BatonError.new("locked", "the host takes no more guests"))
	elif id < 2 or id >= 1 << 31 or int(id) in tunnel.routes or int(id) in parting:
		_say_bye(from, BatonError.new("taken", "that peer id is not free"))
	else:
		tunnel.say(from, WELCOME, {"place": tunnel.connect_peer(from, int(id)).place})
		news.append(News.new(Kind.CONNECTED, int(id)))


func _give_up_on(peer: int) -> void:
	var guest := tunnel.routes[peer].player
	super(peer)
	# That frees its seat. A token's identity would stay kicked for as long as the room lives.
	if _room.leader == _room.me and (not guest.identity or guest.identity.begins_with("guest:")):
		_room.kick(guest, "the connection was lost for too long")


func _part(peer: int, _reason: BatonError, announce: bool) -> void:
	tunnel.disconnect_peer(peer)
	_away_since.erase(peer)
	if announce:
		parting[peer] = true
		news.append(News.new(Kind.DISCONNECTED, peer))
