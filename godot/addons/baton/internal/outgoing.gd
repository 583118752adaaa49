## This client's own writes to one entity, and how many of them the room is known to hold.
##
## An update is every field that changed after the baseline, as absolute values. Comparing with the
## last value sent would go wrong on a lossy link when a field changes and changes back.

const Fields := preload("fields.gd")

## A longer gap between samples, in milliseconds, is a pause and not a slow sender.
const LONGEST_GAP := 300.0

## Counts changes across all entities, so that a late acknowledgement cannot fit a newer record.
static var _changes := 0

var count := 0
var baseline := 0
var rest := true
## When the fields that blend held their values.
var time := 0.0

## For each field, the count at its last change; one that the state lacks was removed.
var _changed: Dictionary[String, int] = {}
var _teleported := 0
var _moved_at := -INF
var _gap := 0.0


func write(now: float, fields: Array, moved: bool, teleport: bool) -> void:
	_count_change()
	for field: String in fields:
		_changed[field] = count
	if teleport:
		_teleported = count
	# A change of colour between two positions must not shift the time of the first.
	if moved or rest:
		time = now
	if moved:
		if now > _moved_at and now - _moved_at <= LONGEST_GAP:
			_gap = Fields.usual_gap(_gap, now - _moved_at)
		_moved_at = now
		rest = false


## Has a field's value sent again, if it was written here.
func repeat(field: String) -> void:
	if field in _changed:
		baseline = mini(baseline, _changed[field] - 1)


## Leaves a field out of later updates, until it is written again.
func forget(field: String) -> void:
	_changed.erase(field)


## Says "at rest" once the next sample is overdue, and returns whether it did.
func settle(now: float) -> bool:
	if rest or now < _moved_at + Fields.rest_wait(_gap if _gap else Fields.FIRST_GAP):
		return false
	rest = true
	_count_change()
	return true


func update_of(entity: BatonEntity) -> Dictionary:
	var update := {"id": entity.id, "epoch": entity._epoch(), "time": roundf(time * 10.0) / 10.0}
	if rest:
		update["rest"] = true
	if _teleported > baseline:
		update["teleports"] = entity._teleports
	for field: String in _changed.keys():
		if field not in entity.state:
			# A removal travels in the lane, so it needs saying only once.
			update.get_or_add("remove", []).append(field)
			_changed.erase(field)
		elif _changed[field] > baseline:
			update.get_or_add("set", {})[field] = entity.state[field]
	return update


func _count_change() -> void:
	_changes += 1
	count = _changes
