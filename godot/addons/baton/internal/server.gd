extends "host.gd"
## The side of peer 1, when it is the room's trusted server. Nobody is there to start it again, so
## it outlasts its room: it lets its guests go, and opens another of the same name.

## Causes that say nothing against the next try.
const PASSING: Array[String] = ["unreachable", "restart", "timeout", "expired", "limit", "left"]

var _is_waiting := false


func _may_lock() -> bool:
	return true


func _take_role(_waited: float) -> void:
	if not _room.me.server:
		var words := "serving needs a token with the claim server: true, and a relay that checks it"
		_end(BatonError.new("unauthorized", words))
		return
	_room_name = _room.room_name
	_is_waiting = false
	_retry = FIRST_RETRY
	# A guest with the first addon looks for nothing else, and would never be told to update.
	_spawn_key()
	_begin()


func _patience_for(peer: int) -> float:
	return patience() if peer else INF


func _on_failed(peer: int, error: BatonError) -> void:
	if peer:
		super(peer, error)
	else:
		_room.leave()


func _on_closed(error: BatonError) -> void:
	if _is_over or error.code not in PASSING:
		_end(error)
		return
	for peer: int in tunnel.routes.keys():
		_part(peer, error, true)
	if not _is_waiting:
		news.append(News.new(Kind.WAITING, 0, error))
	_is_waiting = true
	_is_hosting = false
	_is_locked = false
	_join_later()
