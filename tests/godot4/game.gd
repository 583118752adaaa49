extends Node
## One player's copy of a game on Godot's own multiplayer API. It notes all that happens to it.

var signals := []
var calls := []
var peer_names := {}
## Set it before any pawn is made: the engine cannot read a packet that left under another mode.
var label_mode := SceneReplicationConfig.REPLICATION_MODE_ON_CHANGE


class Pawn:
	extends Node2D
	var label := ""


func _ready():
	var api = SceneMultiplayer.new()
	get_tree().set_multiplayer(api, get_path())
	for event in ["peer_connected", "peer_disconnected"]:
		api.connect(event, func(id): signals.append("%s %s" % [event, peer_names.get(id)]))
	for event in ["connected_to_server", "connection_failed", "server_disconnected"]:
		api.connect(event, signals.append.bind(event))
	var spawner = MultiplayerSpawner.new()
	spawner.name = "Spawner"
	spawner.spawn_path = ".."
	spawner.spawn_function = make_pawn
	add_child(spawner)


func _notification(what):
	if what == NOTIFICATION_EXIT_TREE:
		multiplayer.multiplayer_peer = null
		get_tree().set_multiplayer.call_deferred(null, get_path())


func make_pawn(id):
	var pawn = Pawn.new()
	pawn.name = peer_names[id]
	var synchronizer = MultiplayerSynchronizer.new()
	synchronizer.name = "Synchronizer"
	var config = SceneReplicationConfig.new()
	for path in [".:position", ".:label"]:
		config.add_property(path)
		config.property_set_spawn(path, false)
	config.property_set_replication_mode(".:label", label_mode)
	synchronizer.replication_config = config
	pawn.add_child(synchronizer)
	pawn.set_multiplayer_authority(id)
	return pawn


@rpc("any_peer", "reliable")
func tell(what):
	calls.append([peer_names[multiplayer.get_remote_sender_id()], what])


@rpc("any_peer", "unreliable")
func murmur(what):
	tell(what)


@rpc("any_peer", "unreliable_ordered", "call_remote", 2)
func hint(what):
	tell(what)
