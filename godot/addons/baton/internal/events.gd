## What the game has yet to be told. Handlers run between frames of the protocol, never inside one,
## so they see a consistent room and may give any command.

## While the room's state is first arriving, changes to it are not news.
var muted := true
## Entities that are gone. Each loses its handlers once its last signals have been emitted.
var retired: Array[BatonEntity] = []

var _queue: Array[Callable] = []
var _early: Array[Callable] = []


## Queues a signal about state. Holding [param source] keeps a despawned entity alive until then.
func tell(source: Object, signal_name: StringName, arguments: Array = []) -> void:
	if not muted:
		_queue.append(_emit.bind(source, [signal_name] + arguments))


## Queues what must not be missed even while muted; it then comes after the join.
func run(action: Callable) -> void:
	(_early if muted else _queue).append(action)


func retire(entity: BatonEntity) -> void:
	retired.append(entity)


func release_early() -> void:
	_queue.append_array(_early)
	_early.clear()


## What the handlers cause waits for the next call, so two that feed each other cannot hang a game.
func dispatch() -> void:
	if _queue.is_empty() and retired.is_empty():
		return
	var batch := _queue
	var gone := retired
	_queue = []
	retired = []
	for action in batch:
		if action.is_valid():
			action.call()
	for entity in gone:
		entity._drop_handlers()


func _emit(source: Object, arguments: Array) -> void:
	source.callv(&"emit_signal", arguments)
