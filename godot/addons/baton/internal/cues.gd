## Spawns and despawns that wait for the view, which is drawn in the past. So a shot appears at its
## gun and is gone at its target. They wait for a time on the local clock, in milliseconds.

## The game can be told of an entity's spawn, or of its despawn.
signal spawn_due(entity: BatonEntity)
signal despawn_due(entity: BatonEntity)

## How long an entity stays at its end: a frame and a half at 60 Hz, so that it is drawn there.
const LAST_LOOK := 25.0

const LONGEST_WAIT := 1000.0

## The entities that the game has not been told of, by id.
var hidden: Dictionary[int, BatonEntity] = {}

## In order of time. A cue that was overtaken stays here, and is skipped when its turn comes.
var _times := PackedFloat64Array()
var _queue: Array[BatonEntity] = []
var _despawns: Dictionary[BatonEntity, float] = {}
## When the last despawned child of each parent goes. The room despawns children first.
var _children_end: Dictionary[int, float] = {}


## Keeps an entity from the game until its first sample, of [param stamp], is drawn.
func spawn(now: float, entity: BatonEntity, stamp: float) -> void:
	hidden[entity.id] = entity
	var timeline := entity._view.timeline
	_enqueue(now, timeline.local_time(now, stamp) if timeline else now, entity)


## Keeps an entity until its motion has been drawn to the end.
func despawn(now: float, entity: BatonEntity) -> void:
	var timeline := entity._view.timeline
	var at := timeline.local_time(now, entity._view.end()) + LAST_LOOK if timeline else now
	at = _enqueue(now, maxf(at, _children_end.get(entity.id, now)), entity)
	_despawns[entity] = at
	var parent := entity._parent_id()
	if parent >= 0:
		_children_end[parent] = maxf(at, _children_end.get(parent, at))


func is_despawned(entity: BatonEntity) -> bool:
	return entity in _despawns


func forget(entity: BatonEntity) -> void:
	_despawns.erase(entity)
	_children_end.erase(entity.id)


## Emits what is due by [param now].
func play(now: float) -> void:
	while _times and _times[0] <= now:
		var at := _times[0]
		var entity: BatonEntity = _queue.pop_front()
		_times.remove_at(0)
		if hidden.get(entity.id) == entity:
			reveal(entity.id)
		if _despawns.get(entity, INF) == at:
			despawn_due.emit(entity)


## Lets the game hear of an entity now, if it has not, and of its parents before it.
func reveal(id: int) -> void:
	var entity: BatonEntity = hidden.get(id)
	if entity:
		hidden.erase(id)
		reveal(entity._parent_id())
		spawn_due.emit(entity)


## The same for each entity whose id is in [param value], which the game may be about to look up.
func reveal_named(value: Variant) -> void:
	if value is float and value == floorf(value):
		reveal(int(value))
	elif value is Array or value is Dictionary:
		for child: Variant in value if value is Array else value.values():
			reveal_named(child)


## The same for all, ahead of news that the room sent after their spawns.
func reveal_all() -> void:
	for entity: BatonEntity in _queue.duplicate() if hidden else []:
		reveal(entity.id)


func _enqueue(now: float, wanted: float, entity: BatonEntity) -> float:
	var at := clampf(wanted, now, now + LONGEST_WAIT)
	var place := _times.bsearch(at, false)
	_times.insert(place, at)
	_queue.insert(place, entity)
	return at
