extends "meter.gd"
## Hosts game.gd for guests in another process, and prints what a frame costs the host.
##
## Arguments: LABEL, a relay's URL or "enet", SCENE, GUESTS. The guests' process gets a room or a
## port as well.

const Game := preload("game.gd")

## IP and UDP; IP, TCP with time stamps, and a WebSocket frame from a client.
const UDP_HEADERS := 28
const TCP_HEADERS := 52 + 6

var _datagram_bytes := 0.0


func _run() -> void:
	if arguments.size() > 4:
		await _visit(arguments[4])
		return
	await _measure(20)
	var idle := await _measure(60)
	var meeting := "bench %d" % OS.get_process_id()
	var peer: MultiplayerPeer
	if arguments[1] == "enet":
		peer = ENetMultiplayerPeer.new()
		peer.set_bind_ip("127.0.0.1")
		peer.create_server(0)
		meeting = str(peer.host.get_local_port())
	else:
		peer = BatonMultiplayerPeer.host(arguments[1], meeting)
	var game := _play(peer)
	if peer is BatonMultiplayerPeer:
		await peer.hosting
	var command := [
		"--headless", "--path", ProjectSettings.globalize_path("res://"), "-s", "host.gd"
	]
	OS.create_process(OS.get_environment("GODOT4"), command + ["--"] + Array(arguments) + [meeting])
	while game.multiplayer.get_peers().size() < arguments[3].to_int():
		await process_frame
	for id: int in [1] + Array(game.multiplayer.get_peers()) if game.scene == "sync" else []:
		game.get_node("Spawner").spawn(id)
	await create_timer(0.5).timeout
	var before := Vector2(_uploaded(peer), game.heard)
	var busy := await _measure()
	var each := (Vector2(_uploaded(peer), game.heard) - before) / FRAMES
	var row := [arguments[2], arguments[3], arguments[0], busy, busy - idle, each.x, each.y]
	print("| %s | %s | %s | %.0f | %.0f | %.0f | %.1f |" % row)
	game.set_process(false)
	peer.close()
	await create_timer(0.3).timeout


func _visit(meeting: String) -> void:
	var games: Array[Game] = []
	for guest in arguments[3].to_int():
		var peer: MultiplayerPeer
		if arguments[1] == "enet":
			peer = ENetMultiplayerPeer.new()
			peer.create_client("127.0.0.1", meeting.to_int())
		else:
			peer = BatonMultiplayerPeer.join(arguments[1], meeting)
		games.append(_play(peer))
		await games[-1].multiplayer.connected_to_server
	await games[0].multiplayer.server_disconnected
	if games.any(func(game: Game) -> bool: return game.heard < FRAMES / 2.0):
		printerr("A guest heard too little for the row above to count")


func _play(peer: MultiplayerPeer) -> Game:
	var game := Game.new()
	game.scene = arguments[2]
	root.add_child(game, true)
	game.multiplayer.multiplayer_peer = peer
	return game


## Bytes so far, with their headers.
func _uploaded(peer: MultiplayerPeer) -> float:
	if arguments[1].begins_with("ws"):
		return peer.room.stats.bytes_out + TCP_HEADERS * peer.room.stats.frames_out
	var host: ENetConnection
	host = (
		peer.host if peer is ENetMultiplayerPeer else peer.room._session.connection.transport._host
	)
	_datagram_bytes += UDP_HEADERS * host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_PACKETS)
	_datagram_bytes += host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_DATA)
	return _datagram_bytes
