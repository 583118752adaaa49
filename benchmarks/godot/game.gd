extends Node
## One player's copy of a game on Godot's own multiplayer.
##
## In the scene "sync" every player moves a pawn with a synchroniser, and guests call an RPC on the
## host in each frame. In "16" the host broadcasts an RPC of 16 bytes in each frame, in "16x10" ten.

var scene: String
var heard := 0

var _payload := PackedByteArray()


func _ready() -> void:
	get_tree().set_multiplayer(SceneMultiplayer.new(), get_path())
	var spawner := MultiplayerSpawner.new()
	spawner.name = "Spawner"
	spawner.spawn_path = ".."
	spawner.spawn_function = _make_pawn
	add_child(spawner)
	_payload.resize(scene.get_slice("x", 0).to_int())


func _process(delta: float) -> void:
	if multiplayer.get_peers().is_empty():
		return
	var pawn := get_node_or_null(str(multiplayer.get_unique_id())) as Node3D
	if pawn:
		pawn.position.x += delta
		if not multiplayer.is_server():
			_hear.rpc_id(1, [1, 2, 3, 4])
	elif _payload and multiplayer.is_server():
		for index in scene.get_slice("x", 1).to_int() if "x" in scene else 1:
			_payload.encode_u32(0, Engine.get_process_frames() << 8 | index)
			_hear.rpc(_payload)


func _make_pawn(id: int) -> Node:
	var pawn := Node3D.new()
	var synchronizer := MultiplayerSynchronizer.new()
	pawn.name = str(id)
	synchronizer.name = "Synchronizer"
	synchronizer.replication_config = SceneReplicationConfig.new()
	for path: NodePath in [".:position", ".:rotation"]:
		synchronizer.replication_config.add_property(path)
		synchronizer.replication_config.property_set_spawn(path, false)
	synchronizer.synchronized.connect(func() -> void: heard += 1)
	pawn.add_child(synchronizer)
	pawn.set_multiplayer_authority(id)
	return pawn


@rpc("any_peer", "unreliable")
func _hear(_what: Variant) -> void:
	heard += 1
