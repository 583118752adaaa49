## Spawning entities, changing whom they belong to, and the leader's requests.

const Clock := preload("clock.gd")
const Options := preload("options.gd")
const Session := preload("session.gd")

## How many ids a player can give to its entities before it reuses freed ones.
const BLOCK := 1 << 20

## In seconds: as long as a link can be down before the game hears of it.
const CLAIM_TIMEOUT := 10.0

## The counter of the last entity id that this seat used.
var spawned := 0

var _session: Session


func _init(session: Session) -> void:
	_session = session


## 2^52 plus the low 52 bits of the key's 64-bit FNV-1a hash. Those depend on no higher bit, and the
## prime, 2^40 + 0x1b3, is applied in two parts so that nothing overflows.
static func keyed_id(key: String) -> int:
	var low := 0x29ce484222325
	for byte in key.to_utf8_buffer():
		low ^= byte
		low = (((low & 0xFFF) << 40) + low * 0x1b3) & ((1 << 52) - 1)
	return 1 << 52 | low


func spawn(kind: String, fields: Dictionary, given: Dictionary) -> BatonEntity:
	var faults: Array[String] = []
	var options := Options.read(given, Options.SPAWN, faults)
	if kind in ["", "player", "shared"] or kind.begins_with("$"):
		faults.append('"%s" is reserved: choose another kind' % kind)
	if not _session.check_seat() or not _session.check_faults(faults, "spawn"):
		return null
	var entities := _session.replica.entities
	var keyed := "key" in options
	var id := keyed_id(options.key) if keyed else _next_id()
	_session.replica.make_way(id)
	_session.replica.cues.reveal(id)
	if id in entities:
		return entities[id]
	if _session.roster.info.mode != "none":
		_session.refuse("authority", "in this room only the rules spawn: send them a message")
		return null
	var blank := BatonEntity.new(_session, id)
	blank.kind = kind
	var state := {}
	if not _session.writes.conform(blank, fields, state):
		return null
	var operation := {"op": "spawn", "id": id, "kind": kind, "set": state, "options": options}
	var gate := _session.outbox.request(operation.merged({"time": roundf(Clock.local())}))
	if not gate:
		return null
	# With a key, the room keeps the first of all who ask; nobody has authority until it has picked.
	var meta := {"kind": kind, "owner": 0 if keyed else _session.id, "options": options}
	var entity := _session.replica.admit(id, meta, state, true)
	entity._gate = gate
	return entity


func despawn(entity: BatonEntity) -> bool:
	if not _restructure(entity, "despawn", {"op": "despawn"}):
		return false
	_session.replica.drop(entity.id, true)
	return true


func give(entity: BatonEntity, to: BatonPlayer) -> bool:
	if to and (to.spectator or to.id not in _session.roster.by_id):
		return _session.refuse("missing", "no such player: %d" % to.id)
	if not _restructure(entity, "give away", {"op": "give", "to": _id_of(to)}):
		return false
	# The host may change on the way, so a gift to it takes effect when the room says so.
	if to:
		_session.replica.give(entity, to.id)
	return true


func set_parent(entity: BatonEntity, parent: BatonEntity) -> bool:
	if parent and not check_known(parent):
		return false
	return _restructure(entity, "move", {"op": "parent", "parent": _id_of(parent)})


func set_relevancy(entity: BatonEntity, relevancy: Variant) -> bool:
	var faults: Array[String] = []
	var operation := Options.read({"relevancy": relevancy}, Options.SPAWN, faults)
	if not _session.check_faults(faults, "set_relevancy") or not check_held(entity, "hide or show"):
		return false
	# Those who are about to lose sight of it get the values so far, and none written later.
	_session.outbox.commit(entity)
	var gate := _session.outbox.request(operation.merged({"op": "relevancy", "id": entity.id}))
	entity._gate = maxi(entity._gate, gate)
	return gate > 0


func set_replicated(entity: BatonEntity, replicated: bool) -> bool:
	if not entity.is_local:
		return refuse_authority(entity, "pause")
	_session.outbox.commit(entity)
	entity._paused = not replicated
	_session.outbox.enqueue(entity)
	return true


func claim(entity: BatonEntity) -> bool:
	if not _session.check_seat() or not check_known(entity):
		return false
	var operation := {"op": "claim", "id": entity.id, "epoch": entity._epoch()}
	var answer: Variant = await _session.messages.ask(operation, CLAIM_TIMEOUT)
	return _session.refuse(answer.code, answer.message) if answer is BatonError else answer


func lead(action: String, operation: Dictionary) -> bool:
	if not _session.check_open():
		return false
	# Rules may grant a command to anyone, so there the room alone judges.
	if _session.roster.info.mode == "none" and int(_session.roster.info.leader) != _session.id:
		return _session.refuse("authority", "only the leader can " + action)
	return _session.outbox.request(operation) > 0


func check_known(entity: BatonEntity) -> bool:
	return entity.in_view or _session.refuse("missing", "no such entity: %d" % entity.id)


func check_held(entity: BatonEntity, action: String) -> bool:
	if not _session.check_seat() or not check_known(entity):
		return false
	return entity.has_authority or refuse_authority(entity, action)


func refuse_authority(entity: BatonEntity, action: String) -> bool:
	var holder := "nobody has"
	if _session.roster.info.mode != "none":
		holder = "the rules have"
	elif entity.owner:
		holder = 'player %d ("%s") has' % [entity.owner.id, entity.owner.name]
	var message := "cannot %s %s %d: %s authority" % [action, entity.kind, entity.id, holder]
	return _session.refuse("authority", message)


func _id_of(entity: BatonEntity) -> Variant:
	if entity:
		return entity.id
	return null


func _next_id() -> int:
	spawned = (spawned + 1) % BLOCK
	while _session.id * BLOCK + spawned in _session.replica.entities:
		spawned = (spawned + 1) % BLOCK
	return _session.id * BLOCK + spawned


## Sends a request that may end this client's authority, behind the last values of all it affects.
func _restructure(entity: BatonEntity, action: String, operation: Dictionary) -> bool:
	if entity.id == 0 or entity is BatonPlayer:
		return _session.refuse("invalid", "cannot %s an avatar or the shared state" % action)
	if not check_held(entity, action):
		return false
	entity._paused = false
	_session.outbox.commit(entity)
	for other: BatonEntity in _session.replica.entities.values():
		if other._outgoing and other.parent:
			_session.outbox.commit(other)
	return _session.outbox.request(operation.merged({"id": entity.id})) > 0
