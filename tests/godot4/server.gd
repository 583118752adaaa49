extends "games.gd"
## The trusted server. The arguments are the relay, a server's token and a player's.

const Proxy := preload("proxy.gd")


func serve(title = "Server", at = url, token = arguments[1]):
	return play(title, BatonMultiplayerPeer.serve(at, "arena", {"token": token, "max_players": 2}))


func player(title, options = {"trusted": true}):
	var peer = BatonMultiplayerPeer.join(url, "arena", options.merged({"token": arguments[2]}))
	return play(title, peer)


func peer_of(game):
	return game.multiplayer.multiplayer_peer


func test_a_player_who_comes_first_cannot_pass_for_the_server():
	var posing = serve("Posing", url, arguments[2])
	await hears(posing, "server_disconnected")
	same(peer_of(posing).error.code, "unauthorized")
	var squatter = play(
		"Squatter", BatonMultiplayerPeer.host(url, "arena", {"token": arguments[2]})
	)
	await peer_of(squatter).hosting
	var ann = player("Ann")
	same(str(await peer_of(ann).waiting), 'missing: no server has the room "arena"')
	var server = serve()
	await hears(squatter, "server_disconnected")
	await hears(ann, "connected_to_server")
	var bo = player("Bo", {"name": "Bo"})
	await hears(bo, "connected_to_server")
	await hears(server, "peer_connected Bo")
	same(squatter.signals, ["server_disconnected"])
	same(peer_of(server).get_player(id_of(bo)).name, "Bo")
	check(peer_of(ann).get_player(1).server and not peer_of(ann).room.me.server, "Ann can tell")
	peer_of(server).close()
	await hears(ann, "server_disconnected")


func test_it_comes_back_after_a_cut_and_nobody_takes_its_place():
	var proxy = keep(Proxy.new(url))
	var server = serve("Server", proxy.url)
	var ann = player("Ann")
	await hears(ann, "connected_to_server")
	proxy.refusing = true
	proxy.cut()
	same((await peer_of(ann).waiting).code, "timeout")
	ann.tell.rpc_id(1, "meanwhile")

	var rival = play("Rival", BatonMultiplayerPeer.host(url, "arena", {"token": arguments[2]}))
	await hears(rival, "server_disconnected")
	same(peer_of(rival).error.code, "taken")
	await until("the rival has left", func(): return peer_of(ann).room.players.size() == 1)
	var cheat = new_room()
	same(await cheat.join("arena", {"token": arguments[2]}), null)
	cheat._session.outbox.push({"op": "kick", "player": cheat.host.id})
	var ids = [peer_of(ann).room.me.id]
	cheat.send("godot.bye", {"code": "kicked"})
	cheat._session.outbox.push(
		{"op": "packets", "to": ids, "payload": [1, 0, PackedByteArray([7])]}
	)
	await until("the room refuses the kick", func(): return errors)
	refused(false, "authority", "leader")
	check(cheat.host.server and cheat.leader == cheat.host, "the server has both roles")

	proxy.refusing = false
	await peer_of(ann).recovered
	await until("the server hears", func(): return server.calls)
	server.tell.rpc("back")
	await until("Ann hears", func(): return ann.calls)
	same(ann.signals, ["connected_to_server", "peer_connected Server"])
	same(server.signals, ["peer_connected Ann"])
	peer_of(server).close()
	await hears(ann, "server_disconnected")


func test_it_waits_for_its_relay_and_gives_way_to_a_newer_server():
	var proxy = keep(Proxy.new(url))
	proxy.refusing = true
	var old = serve("Old", proxy.url)
	same((await peer_of(old).waiting).code, "unreachable")
	proxy.refusing = false
	await peer_of(old).hosting
	serve("New")
	await hears(old, "server_disconnected")
	same(peer_of(old).error.code, "closed")
	await hears(player("Ann"), "peer_connected New")


## Has a server take a guest's broadcasts as the relay would hand them over, which takes it seconds.
func flood(server, sender, count):
	# The engine's command to pass on to everyone, and then that of raw bytes.
	var packet = PackedByteArray([7, 3, 0, 0, 0, 0, 3])
	packet.resize(12 << 20)
	for copy in count:
		packet[-1] = copy
		var payload = [0.0, packet.duplicate()]
		peer_of(server)._tunnel._on_packets(peer_of(sender).room.me.id, payload, true)


## Waits until so much is queued for the relay, and then lets the server act on that.
func queues(peer, bytes):
	await until("it is queued", func(): return peer.room.stats.queued_bytes >= bytes)
	for frame in 6:
		await process_frame


func test_a_flood_for_others_costs_only_its_sender_the_connection():
	var proxy = keep(Proxy.new(url))
	var options = {"token": arguments[1], "max_players": 5}
	var server = play("Server", BatonMultiplayerPeer.serve(proxy.url, "arena", options))
	var guests = ["Ann", "Bo", "Cy", "Di", "Ed"].map(player)
	await until("all are in", func(): return server.multiplayer.get_peers().size() == 5)
	var peer = peer_of(server)
	proxy.set_process(false)
	flood(server, guests[0], 1)
	await queues(peer, 12 << 20)
	same([server.multiplayer.get_peers().size(), peer.room.stats.queued_bytes >> 20], [5, 12])

	# Ann has gone by the time that her packets are passed on, in two batches as for over 32 guests.
	var route = peer._tunnel.routes[id_of(guests[4])]
	route.batch = peer._tunnel.Batch.new()
	route.place = route.batch.seat(route.player.id)
	peer._tunnel._batches.append(route.batch)
	flood(server, guests[0], 3)
	peer._tunnel._on_flushing()
	await hears(server, "peer_disconnected Ann")
	await queues(peer, 80 << 20)
	check(peer.room.stats.queued_bytes > 80 << 20, "the engine has passed them on")
	same([peer.error, server.multiplayer.get_peers().size()], [null, 4])
	peer.close()
