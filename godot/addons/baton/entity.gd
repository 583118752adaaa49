class_name BatonEntity
extends RefCounted
## An id, a kind and named fields, kept in step in a [BatonRoom].
##
## A command returns false if it is refused, and [signal BatonRoom.error_occurred] says why.

## A field of [member state] changed, by anyone's doing. [param value] is null if it was removed.
signal changed(field: String, value: Variant, old: Variant)
## [member owner] or [member parent] changed, and perhaps [member has_authority] with it.
signal owner_changed
signal message_received(message: BatonMessage)

const _Messages := preload("internal/messages.gd")
const _Outgoing := preload("internal/outgoing.gd")
const _Session := preload("internal/session.gd")
const _View := preload("internal/view.gd")

var id: int
var kind := "player"
## The newest known fields. Read it; write with [method set_fields].
var state := {}
## The fields to draw now: [member state] for the authority, else smoothed and a little in the past.
## Like that, it changes in place: duplicate it to keep it.
var view: Dictionary:
	get:
		return state if _is_immediate else _view.current()
## The player that it belongs to, directly or through its parents; null for the relay.
var owner: BatonPlayer:
	get:
		return _session.roster.by_id.get(_owner_id()) if _has_room() else null
var parent: BatonEntity:
	get:
		return _session.replica.entities.get(_parent_id()) if _has_room() else null
## Whether it belongs to this client's player.
var is_local: bool:
	get:
		return _has_room() and _session.id != 0 and _owner_id() == _session.id
## Whether this client's copy is the truth, and it may write it.
var has_authority: bool:
	get:
		return (is_local or (id == 0 and _has_room())) and _session.roster.info.mode == "none"
## [code]"authority"[/code], [code]"autonomous"[/code] (owned, but the rules have the last word) or
## [code]"simulated"[/code].
var role: String:
	get:
		return "authority" if has_authority else "autonomous" if is_local else "simulated"
## False once it has been despawned, or while it is not relevant to this player.
var in_view: bool:
	get:
		return _has_room() and _session.replica.entities.get(id) == self

var _session: _Session
var _meta := {}
var _view := _View.new({})
var _outgoing: _Outgoing
var _teleports := 0
## Whether it is drawn as it is, with no delay.
var _is_immediate := false
## How a synchroniser has asked for fields to be drawn that are not declared.
var _hints := {}
## The number of the request that an update must not overtake.
var _gate := 0
var _paused := false
## On a lossy link: the frame in which each field last came unreliably, and the newest of those.
var _fresh := {}
var _fresh_frame := 0
## The room is sending everything anew and has not named this entity yet.
var _stale := false
var _announced := false
var _handlers := {}


func _init(session: _Session, entity_id: int) -> void:
	_session = session
	id = entity_id


## Writes fields. Those that move together, such as x and y, belong in one call.
func set_fields(fields: Dictionary) -> bool:
	return _has_room() and _session.writes.write(self, fields, [], false)


## Like [method set_fields], and nobody draws the entity between its old and its new place.
func teleport(fields: Dictionary) -> bool:
	return _has_room() and _session.writes.write(self, fields, [], true)


func remove(fields: PackedStringArray) -> bool:
	return _has_room() and _session.writes.write(self, {}, Array(fields), false)


## Adds to a number; a missing field counts as 0. On shared state the room does the sum.
func add(field: String, amount: float) -> bool:
	return _has_room() and _session.writes.add(self, field, amount)


## Appends to a list, and sends only the new items. On shared state the room appends them, so none
## is lost. A missing field counts as an empty list.
func push(field: String, items: Array) -> bool:
	return _has_room() and _session.writes.patch(self, field, {}, [], items)


## Sets the keys or places in [param changes] and removes those in [param removed], in the same way.
## Places count as before the patch, and later items close a gap.
func patch(field: String, changes: Dictionary, removed := []) -> bool:
	return _has_room() and _session.writes.patch(self, field, changes, removed, [])


## Calls [code]handler(value, old)[/code] when a field changes. Returns what stops that.
func on_change(field: String, handler: Callable) -> Callable:
	var filter := func(which: String, value: Variant, old: Variant) -> void:
		if which == field and handler.is_valid():
			handler.call(value, old)
	return _Messages.subscribe(changed, filter)


## As [method BatonRoom.send], to those who see this entity. It can also go to its "owner".
func send(message: String, payload: Variant = null, options := {}) -> bool:
	return _has_room() and _session.messages.send(self, message, payload, options)


## As [method BatonRoom.on_message], for messages on this entity.
func on_message(message: String, handler: Callable, authority_only := false) -> Callable:
	return _Messages.listen(message_received, message, handler, authority_only)


## As [method BatonRoom.call_peer], by default to this entity's owner.
func call_peer(message: String, payload: Variant = null, options := {}) -> Variant:
	if not _has_room():
		return BatonError.new("closed", "the room is gone")
	return await _session.messages.call_peer(self, message, payload, options)


## As [method BatonRoom.handle], for calls on this entity.
func handle(message: String, handler: Callable) -> Callable:
	return _Messages.register(_handlers, message, handler)


## Asks for a claimable entity; await it. Of all who ask at once, exactly one gets true.
func claim() -> bool:
	return _has_room() and await _session.commands.claim(self)


## Hands it and its children to a player, or with null to the host.
func give_to(player: BatonPlayer) -> bool:
	return _has_room() and _session.commands.give(self, player)


## Puts it under another entity, whose owner becomes its own; null takes it from its parent.
func set_parent(entity: BatonEntity) -> bool:
	return _has_room() and _session.commands.set_parent(self, entity)


## Changes who is sent it. It takes what the option of [method BatonRoom.spawn] does.
func set_relevancy(relevancy: Variant) -> bool:
	return _has_room() and _session.commands.set_relevancy(self, relevancy)


## Stops or resumes sending this client's writes. Others keep the last values meanwhile.
func set_replicated(replicated: bool) -> bool:
	return _has_room() and _session.commands.set_replicated(self, replicated)


func despawn() -> bool:
	return _has_room() and _session.commands.despawn(self)


func _to_string() -> String:
	return "<%s %d>" % [kind, id]


func _has_room() -> bool:
	return is_instance_valid(_session)


func _owner_id() -> int:
	return int(_meta.get("owner", 0))


## -1 if it has none.
func _parent_id() -> int:
	return int(_meta.get("options", {}).get("parent", -1))


func _epoch() -> int:
	return int(_meta.get("epoch", 0))


## A handler that captures its own entity would keep both alive for ever.
func _drop_handlers() -> void:
	_handlers.clear()
	for source: Signal in [changed, owner_changed, message_received]:
		for connection: Dictionary in source.get_connections():
			source.disconnect(connection.callable)
