class_name BatonSpawner
extends Node
## Keeps one instance of a scene for each entity in view, by its kind.
##
## Before an instance enters the tree, its [BatonSynchronizer]s and [BatonPredictor]s are given the
## entity, and so is its root if that has a variable named [code]entity[/code].

signal spawned(node: Node, entity: BatonEntity)
## The node is freed at the end of the frame.
signal despawned(node: Node, entity: BatonEntity)

@export var room: BatonRoom:
	set(value):
		_unwatch()
		room = value
		if is_node_ready():
			_watch()
## The scene for each kind; [code]"player"[/code] is that of avatars. Other kinds get no node.
@export var scenes: Dictionary[String, PackedScene] = {}
## For a spawner of one kind, in place of [member scenes].
@export var kind := "player"
@export var scene: PackedScene
## The parent of the instances.
@export var spawn_path := ^".."

var _nodes: Dictionary[BatonEntity, Node] = {}


func _ready() -> void:
	# The parent takes no children until it is ready itself.
	_watch.call_deferred()


## The instance that stands for an entity; null if there is none.
func node_of(entity: BatonEntity) -> Node:
	var node: Variant = _nodes.get(entity)
	return node if is_instance_valid(node) else null


func _connections() -> Dictionary[Signal, Callable]:
	return {
		room.spawned: _add,
		room.entered: _add,
		room.despawned: _remove,
		room.exited: _remove,
		room.closed: _on_closed,
	}


func _watch() -> void:
	if not room or room.spawned.is_connected(_add):
		return
	var connections := _connections()
	for source in connections:
		source.connect(connections[source])
	for entity: BatonEntity in room._session.replica.entities.values():
		if entity._announced and room.status != "closed":
			_add(entity)


func _unwatch() -> void:
	if is_instance_valid(room) and room.spawned.is_connected(_add):
		var connections := _connections()
		for source in connections:
			source.disconnect(connections[source])
	_on_closed(null)


func _add(entity: BatonEntity) -> void:
	var is_listed := entity.kind in scenes or (entity.kind == kind and (scene or scenes.is_empty()))
	if not is_listed or entity in _nodes:
		return
	var chosen: PackedScene = scenes.get(entity.kind, scene)
	var parent := get_node_or_null(spawn_path)
	if not chosen or not parent:
		push_error("Baton: the spawner %s needs a scene and a spawn_path" % name)
		return
	var node := chosen.instantiate()
	node.name = str(entity.id)
	if "entity" in node:
		node.set(&"entity", entity)
	for child in node.find_children("*", "", true, false):
		if child is BatonSynchronizer or child is BatonPredictor:
			child.entity = entity
	_nodes[entity] = node
	parent.add_child(node)
	spawned.emit(node, entity)


func _remove(entity: BatonEntity) -> void:
	var node := node_of(entity)
	_nodes.erase(entity)
	if node:
		despawned.emit(node, entity)
		node.queue_free()


func _on_closed(_error: BatonError) -> void:
	for entity: BatonEntity in _nodes.keys():
		_remove(entity)
