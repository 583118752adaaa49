## The entities that this client sees, kept as the room says.

const Cues := preload("cues.gd")
const Fields := preload("fields.gd")
const Packed := preload("packed.gd")
const Patch := preload("patch.gd")
const Session := preload("session.gd")
const Timeline := preload("timeline.gd")
const Values := preload("values.gd")
const View := preload("view.gd")

const SHARED := 0

## The avatar field in which the rules count the owner's commands. Games never see it.
const INPUT_ACK := "$input"

## Fields of one entity whose arrival is remembered. Older marks cannot matter to a frame under way.
const MARKS := 1024

const NOTHING := []

var entities: Dictionary[int, BatonEntity] = {}
## Holds this player's saved data. A game sees only its state.
var saved: BatonEntity
## The declarations in force: the room's, and without rules those that only this client has made.
var schema := {}
## By the player whose clock stamps the samples; 0 for the rules.
var timelines: Dictionary[int, Timeline] = {}
var packed := Packed.new()
var cues := Cues.new()

var _session: Session
var _room_schema := {}
## What [method list] gives; null after a change.
var _listed: Variant


func _init(session: Session) -> void:
	_session = session
	entities[SHARED] = BatonEntity.new(session, SHARED)
	entities[SHARED].kind = "shared"
	entities[SHARED]._is_immediate = true
	cues.spawn_due.connect(_tell_of.bind(true))
	cues.despawn_due.connect(_on_despawn_due)


## The spawned entities that the game knows of, by id.
func list() -> Array[BatonEntity]:
	if _listed == null:
		var found: Array[BatonEntity] = []
		var ids := entities.keys()
		ids.sort()
		for id: int in ids:
			var entity := entities[id]
			if (
				id != SHARED
				and entity is not BatonPlayer
				and entity != saved
				and id not in cues.hidden
			):
				found.append(entity)
		_listed = found
	return _listed.duplicate()


func declared(entity: BatonEntity, field: String) -> Dictionary:
	return schema.get(entity.kind, {}).get(field, {})


func refresh_blends(entity: BatonEntity) -> void:
	entity._view.blends = Fields.blends(schema.get(entity.kind, {}), entity._hints)


func advance(now: float) -> void:
	cues.play(now)
	if timelines:
		var fastest := _session.clock.offset
		for timeline: Timeline in timelines.values():
			timeline.advance(now, fastest)


## Frame numbers and clocks belong to one connection.
func reconnect() -> void:
	cues.play(INF)
	timelines.clear()
	for entity: BatonEntity in entities.values():
		entity._fresh.clear()
		entity._view.restart(entity.state)


func start_anew() -> void:
	for entity: BatonEntity in entities.values():
		entity._stale = true
		entity._outgoing = null
		entity._gate = 0


func drop_stale() -> void:
	for entity: BatonEntity in entities.values():
		if entity._stale:
			drop(entity.id, true)


func announce() -> void:
	var ids := entities.keys()
	ids.sort()
	for id: int in ids.slice(1):
		_tell_of(entities[id], true)
	var shared := entities[SHARED]
	for field: String in shared.state:
		_session.events.tell(shared, &"changed", [field, shared.state[field], null])


## [param own] are the declarations in this client's hello.
func apply_schema(declarations: Dictionary, own: Dictionary) -> void:
	_room_schema = declarations
	schema = declarations.duplicate()
	for kind: String in own if _session.roster.info.mode == "none" else {}:
		schema[kind] = schema.get(kind, {}).merged(own[kind] if own[kind] is Dictionary else {})
	for entity: BatonEntity in entities.values():
		refresh_blends(entity)
		var rounded := {}
		for field: String in entity.state if entity.is_local else {}:
			rounded[field] = Fields.conform(entity.state[field], declared(entity, field))
		change(entity, rounded, [])


## An entity's ordered news: it came into view, its description changed, or an event needs it.
func apply_sync(now: float, frame: int, news: Dictionary) -> void:
	if news.has_all(["handle", "meta"]):
		packed.learn(news, _room_schema.get(news.meta.kind, {}))
	var update: Dictionary = news.update
	var values: Dictionary = update.get_or_add("set", {})
	make_way(int(update.id))
	var entity: BatonEntity = entities.get(int(update.id))
	if "done" in news:
		_session.writes.confirm(int(news.done))
	if not news.get("spawned"):
		cues.reveal(int(news.get("meta", {}).get("options", {}).get("parent", -1)))
	if not entity:
		# Without "full", this is late news of something that this client has despawned.
		if news.get("full"):
			_enter(now, news)
		return
	var held := _session.writes.confirmed if entity.id == SHARED else entity.state
	for patch: Dictionary in news.get("patches", []):
		var value: Variant = Patch.applied(values.get(patch.field, held.get(patch.field)), patch)
		# One that does not fit followed a value that was lost in a cut. The field comes whole next.
		if value != null:
			values[patch.field] = value
	var before := [entity._owner_id(), entity._parent_id()]
	var was_stale := entity._stale
	if "meta" in news:
		_describe(entity, news.meta)
	if news.get("full"):
		entity._stale = false
		entity._outgoing = null
		update["remove"] = held.keys().filter(func(key: String) -> bool: return key not in values)
		update.get_or_add("teleports", 0)
	else:
		_strip_overtaken(entity, frame, update)
	apply_update(now, 0, update)
	if was_stale or before[0] != entity._owner_id():
		entity._view.restart(entity.state)
	if before != [entity._owner_id(), entity._parent_id()]:
		cues.reveal(entity.id)
		_session.events.tell(entity, &"owner_changed")


## An update in the protocol's long form. [param frame] is 0 for one from the lane.
func apply_update(now: float, frame: int, update: Dictionary) -> void:
	var time: float = update.get("time", -INF)
	var teleports := int(update.get("teleports", -1))
	var rest: bool = update.get("rest", false)
	var removed: Array = update.get("remove", NOTHING)
	apply_motion(now, frame, int(update.id), update.get("set", {}), time, rest, teleports, removed)


## The same in parts. [param teleports] is -1 if the update does not count them.
func apply_motion(
	now: float,
	frame: int,
	id: int,
	values: Dictionary,
	time: float,
	rest: bool,
	teleports: int,
	removed := NOTHING
) -> void:
	var entity: BatonEntity = entities.get(id)
	if not entity:
		return
	if frame and _session.link.lossy:
		_mark_fresh(entity, frame, values)
	if cues.hidden:
		cues.reveal_named(values)
	if id == SHARED:
		_session.writes.apply_shared({"set": values, "remove": removed})
		return
	if id == _session.id and INPUT_ACK in values:
		_session.inputs.applied = int(values[INPUT_ACK])
		values.erase(INPUT_ACK)
	if removed or entity.has_connections(&"changed"):
		change(entity, values, removed)
	else:
		entity.state.merge(values, true)
	var jump := teleports >= 0 and teleports != entity._teleports
	if jump:
		entity._teleports = teleports
	if not entity._is_immediate:
		var view := entity._view
		if not view.timeline:
			view.timeline = _timeline_of(entity)
		view.push(now, time, values, removed, rest, jump, _session.clock.offset)


## Adds an entity, and tells the game of it unless that [param waits].
func admit(
	id: int, meta: Dictionary, state: Dictionary, spawned: bool, waits := false
) -> BatonEntity:
	var entity: BatonEntity = _session.roster.by_id.get(id)
	if not entity:
		var is_avatar: bool = meta.kind == "player"
		entity = BatonPlayer.new(_session, id) if is_avatar else BatonEntity.new(_session, id)
	entity.kind = meta.kind
	entity.state = state
	entity._meta = meta
	entity._stale = false
	entity._fresh.clear()
	entities[id] = entity
	_restart_for_owner(entity)
	if meta.kind == "$saved":
		saved = entity
		if _session.room:
			saved.changed.connect(_session.room.saved_changed.emit)
	if not waits:
		_tell_of(entity, spawned or _session.roster.syncing)
	return entity


## Shows this client's gift at once.
func give(entity: BatonEntity, to: int) -> void:
	if to != entity._owner_id():
		_describe(entity, entity._meta.merged({"owner": to}, true))
		_session.events.tell(entity, &"owner_changed")


## Changes an entity's state, and tells the game.
func change(entity: BatonEntity, values: Dictionary, removed: Array) -> void:
	var state := entity.state
	var heard := entity.changed.has_connections()
	for field: String in values:
		if heard and not (field in state and Values.same(state[field], values[field])):
			_session.events.tell(entity, &"changed", [field, values[field], state.get(field)])
		state[field] = values[field]
	for field: String in removed:
		if heard and field in state:
			_session.events.tell(entity, &"changed", [field, null, state[field]])
		state.erase(field)


## The room has despawned an entity. An avatar goes at once, since its player leaves next.
func despawn(now: float, id: int) -> void:
	var entity: BatonEntity = entities.get(id)
	if entity is BatonPlayer:
		drop(id, true)
	elif entity:
		cues.despawn(now, entity)
		cues.play(now)


## Ends a despawned entity that is still being drawn, since its id is needed again.
func make_way(id: int) -> void:
	if id in entities and cues.is_despawned(entities[id]):
		drop(id, true)


func drop(id: int, despawned: bool) -> void:
	var entity: BatonEntity = entities.get(id)
	if entity and id != SHARED:
		cues.reveal(id)
		cues.forget(entity)
		entities.erase(id)
		_listed = null
		entity._outgoing = null
		entity._view.restart(entity.state)
		var gone := despawned and entity is not BatonPlayer
		if entity != saved:
			_session.events.tell(_session.room, &"despawned" if gone else &"exited", [entity])
		if id not in _session.roster.by_id:
			_session.events.retire(entity)


## The game hears of one that was spawned somewhere when the view has got to that moment.
func _enter(now: float, news: Dictionary) -> void:
	var update: Dictionary = news.update
	var id := int(update.id)
	var state: Dictionary = update.set
	if id == _session.id:
		_session.inputs.applied = int(state.get(INPUT_ACK, 0))
	state.erase(INPUT_ACK)
	cues.reveal_named(state)
	var spawned: bool = news.get("spawned", false)
	var waits: bool = spawned and news.meta.kind != "player" and not _session.roster.syncing
	var entity := admit(id, news.meta, state, spawned, waits)
	entity._teleports = int(update.get("teleports", 0))
	update["set"] = {}
	apply_update(now, 0, update)
	if waits:
		var has_place := Fields.any_blends(state.keys(), entity._view.blends)
		cues.spawn(now, entity, update.get("time", -INF) if has_place else -INF)
		cues.play(now)


## Samples and unsent writes belong to one owner, and end with it.
func _describe(entity: BatonEntity, meta: Dictionary) -> void:
	var before := entity._owner_id()
	# Every change of owner starts an epoch, so this was sent before the room heard of a gift.
	var crossed: bool = meta.get("epoch", 0) == entity._epoch() and not entity._stale
	if crossed and before and meta.get("owner", 0) == _session.id:
		meta["owner"] = before
	entity._meta = meta
	if before != entity._owner_id():
		entity._outgoing = null
		entity._paused = false
		_restart_for_owner(entity)


func _restart_for_owner(entity: BatonEntity) -> void:
	entity._is_immediate = entity.has_authority
	entity._view = View.new(entity.state)
	refresh_blends(entity)


func _timeline_of(entity: BatonEntity) -> Timeline:
	var by_owner: bool = (
		_session.roster.info.mode == "none" or declared(entity, "x").get("writer") == "owner"
	)
	var sender := entity._owner_id() if by_owner else 0
	if sender not in timelines:
		timelines[sender] = Timeline.new(_session.clock.offset)
	return timelines[sender]


func _tell_of(entity: BatonEntity, spawned: bool) -> void:
	entity._announced = false
	_listed = null
	if not _session.events.muted and entity != saved:
		_session.events.run(_emit_arrival.bind(entity, spawned and entity is not BatonPlayer))


func _on_despawn_due(entity: BatonEntity) -> void:
	drop(entity.id, true)


func _emit_arrival(entity: BatonEntity, spawned: bool) -> void:
	entity._announced = true
	(_session.room.spawned if spawned else _session.room.entered).emit(entity)


func _mark_fresh(entity: BatonEntity, frame: int, values: Dictionary) -> void:
	entity._fresh_frame = frame
	for field: String in values:
		entity._fresh[field] = frame
	if entity._fresh.size() > MARKS:
		var frames := entity._fresh.values()
		frames.sort()
		for field: String in entity._fresh.keys():
			if entity._fresh[field] < frames[MARKS >> 1]:
				entity._fresh.erase(field)


## Strips from an update in the lane whatever a later, unreliable frame has already brought.
func _strip_overtaken(entity: BatonEntity, frame: int, update: Dictionary) -> void:
	if entity._fresh.is_empty() or entity._fresh_frame <= frame:
		return
	for field: String in entity._fresh:
		if entity._fresh[field] > frame:
			update.set.erase(field)
			update.get("remove", []).erase(field)
	update.erase("time")
	update.erase("teleports")
