extends Node3D
## Walking and jumping, with a server that has the last word. Arrows move, and Space jumps.
##
## Run it twice, and the first hosts. With tokens, as in a game that has shipped:
## [codeblock lang=text]
## godot --headless --path . -- wss://relay.example SERVER_TOKEN serve
## godot --path . -- wss://relay.example PLAYER_TOKEN
## [/codeblock]

const ROOM := "arena"
const WALKER := preload("walker.tscn")

@onready var _status: Label = $Status


func _ready() -> void:
	multiplayer.peer_connected.connect(_add_walker)
	multiplayer.peer_disconnected.connect(_remove_walker)
	multiplayer.connected_to_server.connect(_status.set_text.bind("Arrows move, Space jumps"))
	multiplayer.connection_failed.connect(_show_error)
	multiplayer.server_disconnected.connect(_show_error)
	var arguments := OS.get_cmdline_user_args()
	var url := arguments[0] if arguments else "ws://localhost:9001"
	if arguments.size() > 2:
		multiplayer.multiplayer_peer = BatonMultiplayerPeer.serve(
			url, ROOM, {"token": arguments[1]}
		)
	elif arguments.size() > 1:
		var options := {"token": arguments[1], "trusted": true}
		multiplayer.multiplayer_peer = BatonMultiplayerPeer.join(url, ROOM, options)
	else:
		var guest := BatonMultiplayerPeer.join(url, ROOM)
		guest.waiting.connect(_host_if_missing.bind(url), CONNECT_DEFERRED)
		multiplayer.multiplayer_peer = guest


func _host_if_missing(reason: BatonError, url: String) -> void:
	if reason.code == "missing":
		multiplayer.multiplayer_peer = BatonMultiplayerPeer.host(url, ROOM)
		_status.text = "Hosting. Arrows move, Space jumps"
		_add_walker(1)


func _show_error() -> void:
	_status.text = multiplayer.multiplayer_peer.error.message


func _add_walker(id: int) -> void:
	if multiplayer.is_server():
		var walker := WALKER.instantiate()
		walker.name = str(id)
		$Walkers.add_child(walker)


func _remove_walker(id: int) -> void:
	if multiplayer.is_server():
		$Walkers.get_node(str(id)).queue_free()
