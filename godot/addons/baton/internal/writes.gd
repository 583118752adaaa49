## Writing fields: checked here first, shown at once, and sent when the link has room.

const Binary := preload("binary.gd")
const Clock := preload("clock.gd")
const Fields := preload("fields.gd")
const Outgoing := preload("outgoing.gd")
const Patch := preload("patch.gd")
const Session := preload("session.gd")
const Values := preload("values.gd")

## The room's last word on shared state, and this client's changes that it does not reflect yet, by
## their number in the lane. What the game sees is the one with the others on top.
var confirmed := {}
var unconfirmed: Dictionary[int, Dictionary] = {}

var _session: Session


func _init(session: Session) -> void:
	_session = session


func write(entity: BatonEntity, fields: Dictionary, removed: Array, teleport: bool) -> bool:
	var values := {}
	if not _check_right(entity, fields.keys() + removed) or not conform(entity, fields, values):
		return false
	if entity.id == 0:
		return _write_shared(values, removed)
	for field: String in values.keys():
		var old: Variant = entity.state.get(field)
		# A list that was taken from the state and edited in place already equals it.
		var edited: bool = typeof(old) >= TYPE_DICTIONARY and is_same(old, fields.get(field))
		if field in entity.state and Values.same(old, values[field]) and not edited:
			values.erase(field)
	var gone := removed.filter(func(field: String) -> bool: return field in entity.state)
	var names := values.keys() + gone
	if names.is_empty() and not teleport:
		return true
	if not entity._outgoing:
		entity._outgoing = Outgoing.new()
	if teleport:
		entity._teleports = (entity._teleports + 1) & 0xFFFFFFFF
	var moved := teleport or Fields.any_blends(names, entity._view.blends)
	entity._outgoing.write(Clock.local(), names, moved, teleport)
	if not entity.has_authority:
		entity._view.overwrite(values, gone)
	_session.replica.change(entity, values, gone)
	_session.outbox.enqueue(entity)
	if gone:
		_session.outbox.commit(entity)
	return true


func add(entity: BatonEntity, field: String, amount: float) -> bool:
	var old: Variant = entity.state.get(field, 0.0)
	if old is not float or not is_finite(old + amount):
		return _session.refuse("invalid", "%s: only finite numbers can be added" % field)
	if entity.id != 0:
		return write(entity, {field: old + amount}, [], false)
	var operation := {"op": "add", "id": 0, "field": field, "amount": amount}
	return _check_right(entity, [field]) and _change_shared(operation)


func patch(
	entity: BatonEntity, field: String, changes: Dictionary, removed: Array, items: Array
) -> bool:
	var key := "push" if items else "set"
	var values := {}
	var given: Variant = items if items else _with_text_keys(changes)
	if not _check_right(entity, [field]) or not conform(entity, {field: given}, values):
		return false
	if given.is_empty() and removed.is_empty():
		return true
	var change := {"field": field, key: values[field], "remove": removed.map(_key_text)}
	var faults: Array[String] = []
	var value: Variant = Patch.applied(entity.state.get(field), change, faults)
	if not _session.check_faults(faults, field):
		return false
	var operation := {"op": "patch", "id": entity.id, "patch": change}
	if entity.id == 0:
		return _change_shared(operation)
	if entity._paused or entity._stale:
		return write(entity, {field: value}, [], false)
	return _patch_own(entity, operation, {field: value})


## Fills [param values] with [param fields] as the room will store them, unless it would refuse.
func conform(entity: BatonEntity, fields: Dictionary, values: Dictionary) -> bool:
	var faults: Array[String] = []
	for key: Variant in fields:
		var field := str(key)
		var value: Variant = Values.plain(fields[key], _session.limit("nesting"), faults)
		if not _session.check_faults(faults, field):
			return false
		if value is not float and not _session.outbox.check_size(Binary.encode(value), field):
			return false
		if field.to_utf8_buffer().size() > 256:
			return _session.refuse("limit", "a field name is limited to 256 bytes")
		values[field] = Fields.conform(value, _session.replica.declared(entity, field))
	return true


## Forgets the changes among the first [param done] requests.
func confirm(done: int) -> void:
	for number: int in unconfirmed.keys():
		if number <= done:
			unconfirmed.erase(number)


func apply_shared(update: Dictionary) -> void:
	_apply(update, confirmed)
	var state := confirmed.duplicate()
	for operation: Dictionary in unconfirmed.values():
		_apply(_effect(operation, state), state)
	var shared := _session.replica.entities[0]
	var gone := shared.state.keys().filter(func(field: String) -> bool: return field not in state)
	_session.replica.change(shared, state, gone)


func _check_right(entity: BatonEntity, fields: Array) -> bool:
	if not _session.check_seat() or not _session.commands.check_known(entity):
		return false
	if entity.id != 0 and not entity.is_local:
		return _session.commands.refuse_authority(entity, "write")
	for field: Variant in fields if _session.roster.info.mode != "none" else []:
		if _session.replica.declared(entity, str(field)).get("writer") != "owner":
			return _session.commands.refuse_authority(entity, 'write "%s" of' % field)
	return true


## Writes in a row that have not left yet merge, so a dropped link queues only the newest values.
func _write_shared(values: Dictionary, removed: Array) -> bool:
	var update := {"id": 0, "set": values, "remove": removed}
	var last := _session.link.pushed()
	if last in unconfirmed and unconfirmed[last].op == "write":
		var both: Dictionary = unconfirmed[last].update.duplicate(true)
		_apply(update, both.set)
		(values.keys() + removed).map(both.remove.erase)
		both.remove.append_array(removed)
		var operation := {"op": "write", "update": both}
		var fits := Binary.encode(operation).size() <= _session.outbox.largest()
		if fits and _session.link.retract(last):
			unconfirmed[_session.outbox.push(operation)] = operation
			_session.replica.change(_session.replica.entities[0], values, removed)
			return true
	return _change_shared({"op": "write", "update": update})


## The field leaves the record of writes, since a value that was sent again after a cut would undo
## the patch. So unless that value is known to have arrived, it goes in the lane first.
func _patch_own(entity: BatonEntity, operation: Dictionary, values: Dictionary) -> bool:
	var outgoing := entity._outgoing
	if outgoing and not _session.link.is_answered():
		outgoing.repeat(operation.patch.field)
	_session.outbox.commit(entity)
	operation["epoch"] = entity._epoch()
	if not _session.outbox.request(operation):
		return false
	if outgoing:
		outgoing.forget(operation.patch.field)
	if not entity.has_authority:
		entity._view.overwrite(values, [])
	_session.replica.change(entity, values, [])
	return true


## A number that has been through a room is a float, and still names the place of its int.
func _key_text(key: Variant) -> String:
	return str(int(key)) if key is float and key == floorf(key) else str(key)


func _with_text_keys(changes: Dictionary) -> Dictionary:
	var result := {}
	for key: Variant in changes:
		result[_key_text(key)] = changes[key]
	return result


func _change_shared(operation: Dictionary) -> bool:
	var number := _session.outbox.request(operation)
	if number:
		unconfirmed[number] = operation
		var shared := _session.replica.entities[0]
		var effect := _effect(operation, shared.state)
		_session.replica.change(shared, effect.set, effect.get("remove", []))
	return number > 0


func _effect(operation: Dictionary, state: Dictionary) -> Dictionary:
	if operation.op == "write":
		return operation.update
	if operation.op == "patch":
		var value: Variant = Patch.applied(state.get(operation.patch.field), operation.patch)
		return {"set": {} if value == null else {operation.patch.field: value}}
	var old: Variant = state.get(operation.field)
	return {"set": {operation.field: (old if old is float else 0.0) + operation.amount}}


func _apply(update: Dictionary, state: Dictionary) -> void:
	Fields.apply(state, update.set, update.get("remove", []))
