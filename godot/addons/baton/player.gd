class_name BatonPlayer
extends BatonEntity
## A seat in a room, and its avatar. [member BatonEntity.state] is all the game's own.

## The lowest number from 1 that was free at the join; 0 for a spectator.
var slot: int:
	get:
		return int(_details.get("slot", 0))
## The player's own text: do not show it as BBCode.
var name: String:
	get:
		return _details.get("name", "")
var team: String:
	get:
		return _details.get("team", "")
var ready: bool:
	get:
		return _details.get("ready", false)
## [code]"live"[/code], [code]"lagging"[/code] or [code]"away"[/code].
var presence: String:
	get:
		return _details.get("presence", "away")
## The round trip to the relay in milliseconds; 0 until it is known.
var rtt: int:
	get:
		return int(_details.get("rtt", 0))
## What the rules have saved for this player, if it is the local one. Read it only.
var saved: Dictionary:
	get:
		return _session.replica.saved.state if is_local and _session.replica.saved else {}
var spectator: bool:
	get:
		return _details.get("spectator", false)
## Whether it is the room's trusted server, which is listed among the spectators.
var server: bool:
	get:
		return spectator and _has_room() and _session.roster.info.host == id
## Who this is from visit to visit: the subject of its signed token, or else [code]guest:…[/code].
var identity: String:
	get:
		return _details.get("identity", "")
## The id that a client of the plain protocol chose for this player; null for all others.
var alias: Variant:
	get:
		return _details.get("alias")

var _details := {}
var _introduced := false


func set_ready(is_ready: bool) -> bool:
	return _ask({"op": "ready", "ready": is_ready})


## Joins a team; the empty name is none. The leader may choose for others too.
func set_team(team_name: String) -> bool:
	var operation := {"op": "team", "team": team_name, "player": id}
	if _has_room() and id != _session.id:
		return _session.commands.lead("choose another player's team", operation)
	return _ask(operation)


func set_name(display_name: String) -> bool:
	return _ask({"op": "rename", "name": display_name})


func _ask(operation: Dictionary) -> bool:
	if _has_room() and id != _session.id:
		return _session.refuse("authority", "only room.me can be changed so")
	return _has_room() and _session.outbox.request(operation) > 0
