## The room's own state, and who is in it.

const Session := preload("session.gd")

const SIGNALS: Dictionary[String, StringName] = {
	"scene": &"scene_changed", "settings": &"settings_changed", "phase": &"phase_changed"
}
const DEFAULTS := {
	"name": "",
	"mode": "none",
	"hz": 0.0,
	"host": 0.0,
	"leader": 0.0,
	"phase": "lobby",
	"startAt": 0.0,
	"scene": "",
	"queue": "",
	"settings": {},
	"maxPlayers": 0.0,
	"minPlayers": 0.0,
}

var info := DEFAULTS.duplicate()
var by_id: Dictionary[int, BatonPlayer] = {}
## Whether the room is sending everything anew.
var syncing := false

var _session: Session
## Meanwhile: the players that it has not named again yet.
var _unnamed: Array[int] = []
## What [method list] gives, until somebody comes or goes or takes another slot.
var _lists: Dictionary[bool, Array] = {}


func _init(session: Session) -> void:
	_session = session


## Players by slot, or spectators.
func list(spectators: bool) -> Array[BatonPlayer]:
	if spectators not in _lists:
		var found: Array[BatonPlayer] = []
		for player: BatonPlayer in by_id.values():
			if player.spectator == spectators:
				found.append(player)
		if not spectators:
			found.sort_custom(func(a: BatonPlayer, b: BatonPlayer) -> bool: return a.slot < b.slot)
		_lists[spectators] = found
	return _lists[spectators].duplicate()


func holder(role: String) -> BatonPlayer:
	return by_id.get(int(info[role]))


func apply_info(news: Dictionary) -> void:
	var old := info
	info = news.merged(DEFAULTS)
	if info.phase == "countdown" and old.phase == "playing" and old.startAt == info.startAt:
		info.phase = "playing"
	for role: String in ["host", "leader"]:
		if old[role] != info[role]:
			_session.events.tell(_session.room, role + "_changed", [holder(role)])
	for key in SIGNALS:
		if old[key] != info[key]:
			_session.events.tell(_session.room, SIGNALS[key], [info[key]])


## Each client starts by the room clock, not by a message, so all start together.
func end_countdown() -> void:
	if _session.time() >= info.startAt:
		apply_info(info.merged({"phase": "playing"}, true))


func apply_player(details: Dictionary) -> void:
	var id := int(details.id)
	_unnamed.erase(id)
	if id not in by_id or by_id[id].slot != details.get("slot", 0):
		_lists.clear()
	if id not in by_id:
		by_id[id] = BatonPlayer.new(_session, id)
		by_id[id]._details = details
		_tell_of(by_id[id])
	elif by_id[id]._details != details:
		by_id[id]._details = details
		_session.events.tell(_session.room, &"player_changed", [by_id[id]])


func remove(id: int, reason: BatonError) -> void:
	_session.replica.timelines.erase(id)
	if id in by_id:
		_session.events.tell(_session.room, &"player_left", [by_id[id], reason])
		_session.events.retire(by_id[id])
		by_id.erase(id)
		_lists.clear()


func start_anew() -> void:
	syncing = true
	_unnamed = by_id.keys()


func finish_sync() -> void:
	syncing = false
	for id in _unnamed:
		remove(id, BatonError.new("restart", "the room came back without this player"))
	_unnamed = []


func announce() -> void:
	for player in list(false) + list(true):
		_tell_of(player)


func _tell_of(player: BatonPlayer) -> void:
	if not _session.events.muted:
		_session.events.run(_emit_joined.bind(player))


func _emit_joined(player: BatonPlayer) -> void:
	player._introduced = true
	_session.room.player_joined.emit(player)
