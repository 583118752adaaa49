extends "games.gd"
## The MultiplayerPeer.

var port := 0


func enet_host():
	var peer = ENetMultiplayerPeer.new()
	peer.set_bind_ip("127.0.0.1")
	peer.create_server(0)
	port = peer.host.get_local_port()
	return play("Host", peer)


func enet_guest(title):
	var peer = ENetMultiplayerPeer.new()
	peer.create_client("127.0.0.1", port)
	return play(title, peer)


## Plays one match and returns all that each player's game noted.
func match_with(new_host, new_guest):
	var server = new_host.call()
	same([server.multiplayer.is_server(), server.multiplayer.get_unique_id()], [true, 1])
	server.get_node("Spawner").spawn(1).position = Vector2(1, 2)
	var games = [server]
	for title in ["Ann", "Bo", "Cy"]:
		games.append(new_guest.call(title))
		await hears(games[-1], "connected_to_server")
		await hears(server, "peer_connected " + title)
	var ann = games[1]
	var bo = games[2]
	await hears(ann, "peer_connected Cy")
	await hears(bo, "peer_connected Cy")
	server.get_node("Spawner").spawn(ann.multiplayer.get_unique_id())
	await until("Ann has a pawn", func(): return ann.has_node("Ann") and bo.has_node("Ann"))
	ann.get_node("Ann").position = Vector2(3, 4)
	ann.get_node("Ann").label = "hello"
	await until("Bo sees the host's", func(): return bo.get_node("Host").position == Vector2(1, 2))
	await until("Bo sees Ann's", func(): return bo.get_node("Ann").position == Vector2(3, 4))
	await until("Bo sees the label", func(): return bo.get_node("Ann").label == "hello")
	for game in [server, ann]:
		game.get_node("%s/Synchronizer" % game.name).replication_interval = 1000
	await pause(0.3)
	server.get_node("Host").queue_free()
	await until("it is despawned", func(): return not bo.has_node("Host"))

	var large = Crypto.new().generate_random_bytes(1_500_000)
	ann.tell.rpc_id(1, large)
	ann.tell.rpc_id(bo.multiplayer.get_unique_id(), "psst")
	ann.tell.rpc("all")
	await until("Bo hears", func(): return bo.calls.size() == 2)
	check(server.calls.pop_front()[1] == large, "the large packet is whole")
	while bo.calls.size() == 2:
		server.hint.rpc_id(bo.multiplayer.get_unique_id(), "hint")
		await pause(0.1)

	server.multiplayer.multiplayer_peer.disconnect_peer(games[3].multiplayer.get_unique_id())
	await hears(games[3], "server_disconnected")
	await hears(ann, "peer_disconnected Cy")
	ann.multiplayer.multiplayer_peer.close()
	await hears(bo, "peer_disconnected Ann")
	server.multiplayer.multiplayer_peer.close()
	await hears(bo, "server_disconnected")
	await hears(server, "server_disconnected")
	var notes = games.map(func(game): return [game.signals, game.calls.slice(0, 3)])
	for game in games:
		game.queue_free()
	await pause(0.1)
	return notes


func test_a_match_goes_as_it_does_on_enet():
	var on_enet = await match_with(enet_host, enet_guest)
	same(await match_with(host, guest), on_enet)


func test_a_guest_may_come_first_and_say_a_last_word():
	var ann = guest("Ann", {"password": "pw"})
	same((await ann.multiplayer.multiplayer_peer.waiting).code, "missing")
	var server = host("Host", {"password": "pw"})
	await hears(ann, "connected_to_server")
	ann.tell.rpc_id(1, "hello")
	await until("the host hears", func(): return server.calls)
	ann.tell.rpc_id(1, "bye")
	ann.multiplayer.multiplayer_peer = null
	await hears(server, "peer_disconnected Ann")
	same(server.calls, [["Ann", "hello"], ["Ann", "bye"]])


func test_the_engines_own_authentication_works():
	var games = [host(), guest("Ann")]
	for game in games:
		var api = game.multiplayer
		api.auth_timeout = 40
		api.auth_callback = func(id, data):
			game.calls.append(data)
			game.multiplayer.complete_auth(id)
		api.peer_authenticating.connect(func(id): game.multiplayer.send_auth(id, [7]))
	await hears(games[1], "connected_to_server")
	same(games[0].calls, [PackedByteArray([7])])


func fails(game, event, code):
	await hears(game, event)
	same([game.signals, game.multiplayer.multiplayer_peer.error.code], [[event], code])


func test_failures_say_why():
	var options = {"password": "pw", "max_players": 2}
	var early = guest("Early", options)
	early.multiplayer.multiplayer_peer.timeout = 0.3
	await fails(early, "connection_failed", "missing")
	await fails(guest("Hasty", {"open": false}), "connection_failed", "missing")
	await fails(
		play("Typo", BatonMultiplayerPeer.join(url, "fhkl 123")), "connection_failed", "missing"
	)
	var server = host("Host", options)
	await server.multiplayer.multiplayer_peer.hosting
	await fails(guest("Guesser"), "connection_failed", "password")
	var room = server.multiplayer.multiplayer_peer.room
	await until("the host is alone", func(): return room.players.size() == 1)
	server.multiplayer.refuse_new_connections = true
	await fails(guest("Late", options), "connection_failed", "locked")
	server.multiplayer.refuse_new_connections = false
	await until("the host is alone", func(): return room.players.size() == 1)
	await fails(host("Rival", options), "server_disconnected", "taken")
	await until("the host is alone", func(): return room.players.size() == 1)
	await hears(guest("Ann", options), "connected_to_server")
	await fails(guest("Third", options), "connection_failed", "full")
	await fails(guest("Fan", options.merged({"spectate": true})), "connection_failed", "authority")
	same(server.signals, ["peer_connected Ann"])


func test_packets_of_one_frame_keep_their_order_whatever_their_modes():
	var games = [host(), guest("Ann"), guest("Bo")]
	await hears(games[1], "peer_connected Bo")
	for count in 20:
		games[1].murmur.rpc_id(id_of(games[2]), 2 * count)
		games[1].tell.rpc_id(id_of(games[2]), 2 * count + 1)
		await process_frame
	await until("the last arrives", func(): return ["Ann", 39] in games[2].calls)
	var heard = games[2].calls.map(func(one): return one[1])
	# A lossy link may drop what is unreliable.
	same(heard, range(40).filter(func(n): return n % 2 or url.begins_with("ws") or n in heard))


func test_a_reliable_packet_overtakes_none_that_waits():
	var games = [host(), guest("Ann")]
	await hears(games[1], "connected_to_server")
	games[1].tell.rpc_id(1, "first")
	await until("the host hears", func(): return games[0].calls)
	var heard = []
	# From the relay on, a lossy link may drop what is unreliable. Then it takes another try.
	for attempt in 8:
		games[0].calls.clear()
		for count in 5:
			games[1].murmur.rpc_id(1, 2 * count)
			games[1].multiplayer.multiplayer_peer._tunnel.flush()
			games[1].tell.rpc_id(1, 2 * count + 1)
		await until("the last arrives", func(): return ["Ann", 9] in games[0].calls)
		heard = games[0].calls.map(func(one): return one[1])
		if heard.size() == 10 or url.begins_with("ws"):
			break
		await pause(0.3)
	same(heard, range(10))


func test_a_dismissed_guest_cannot_stay_by_knocking_at_once():
	var games = [host(), guest("Ann")]
	await hears(games[1], "connected_to_server")
	var peer = games[0].multiplayer.multiplayer_peer
	var id = id_of(games[1])
	var ann = peer.get_player(id)
	peer.disconnect_peer(id)
	# As if her knock had come before the host's next poll.
	peer._meeting._on_word(ann, "godot.knock", {"id": float(id), "version": peer._meeting.VERSION})
	same(peer.get_player(id), null)
	await hears(games[0], "peer_disconnected Ann")
	await hears(guest("Bo"), "connected_to_server")
	same(peer._meeting.parting.size(), 0)


func test_a_broadcast_leaves_the_host_once():
	var server = host()
	server.label_mode = SceneReplicationConfig.REPLICATION_MODE_ALWAYS
	var guests = []
	for title in ["Ann", "Bo", "Cy"]:
		guests.append(guest(title))
		guests[-1].label_mode = server.label_mode
		await hears(server, "peer_connected " + title)
		if title == "Ann":
			# The engine stamps each guest's copy by how many frames that guest has been there.
			server.get_node("Spawner").spawn(1)
	var room = server.multiplayer.multiplayer_peer.room
	var pawn = server.get_node("Host")
	await until("all have it", func(): return guests.all(func(one): return one.has_node("Host")))
	server.tell.rpc("first")
	await pause(0.3)
	pawn.label = "x".repeat(800)
	var before = [room.stats.bytes_out, Engine.get_process_frames()]
	server.tell.rpc("y".repeat(5000))
	var has_both = func(one):
		return one.calls.size() == 2 and one.get_node("Host").label == pawn.label
	await until("all hear", func(): return guests.all(has_both))
	await pause(0.3)
	var frames = Engine.get_process_frames() - before[1]
	check(room.stats.bytes_out - before[0] < 1.5 * (5000 + 900 * frames), "each left once")

	# Its parts are equal to each other, and to those that one guest gets on another channel.
	var zeros = PackedByteArray()
	zeros.resize(100_000)
	var queued = room.stats.queued_bytes
	server.multiplayer.send_bytes(zeros, id_of(guests[2]), MultiplayerPeer.TRANSFER_MODE_RELIABLE, 1)
	server.multiplayer.send_bytes(zeros)
	server.multiplayer.multiplayer_peer._tunnel.flush()
	check(room.stats.queued_bytes - queued < 2.1 * zeros.size(), "equal parts leave once too")
	var heard = []
	for one in guests:
		one.multiplayer.peer_packet.connect(func(_id, bytes): heard.append(bytes == zeros))
	await until("all have them", func(): return heard.size() == 4)
	same(heard, [true, true, true, true])


func test_quick_match_passes_over_a_game_that_refuses():
	var options = {"version": "refusing"}
	var hosts = []
	for title in ["Busy", "Free"]:
		hosts.append(play(title, BatonMultiplayerPeer.host(url, "", options)))
		await hosts[-1].multiplayer.multiplayer_peer.hosting
		if title == "Busy":
			await hears(
				play("Ann", BatonMultiplayerPeer.join(url, "", options)), "connected_to_server"
			)
	hosts[0].multiplayer.refuse_new_connections = true
	play("Bo", BatonMultiplayerPeer.join(url, "", options))
	await hears(hosts[1], "peer_connected Bo")
	var fuller = hosts[0].multiplayer.multiplayer_peer.room
	await until("its host hears that it is locked", func(): return fuller.locked)


func test_a_game_for_enet_changes_only_what_it_calls_new_on():
	var peers = [BatonMultiplayerPeer.new(url, _test), BatonMultiplayerPeer.new(url, _test)]
	same([peers[0].create_server(7000, 3), peers[1].create_client("example.com", 7000)], [OK, OK])
	var games = [play("Host", peers[0]), play("Ann", peers[1])]
	await hears(games[1], "connected_to_server")
	same([peers[0].room.max_players, peers[0].create_server(7000)], [4, ERR_ALREADY_IN_USE])
	peers[1].close()
	await hears(games[0], "peer_disconnected Ann")
	peers[1].create_client("example.com", 7000)
	await until("she is back", func(): return games[0].multiplayer.get_peers())
	games[1].multiplayer.multiplayer_peer = null
	await until(
		"a peer that is only kept goes", func(): return not games[0].multiplayer.get_peers()
	)


## The first addon's host marks its key with nothing, and its guest knocks with a bare number.
func test_another_version_of_the_addon_is_told_so():
	var old = await join("Old")
	var key = old.spawn("godot.host", {}, {"key": "godot.host"})
	await fails(guest("Ann"), "connection_failed", "version")
	await until("the key is its own", func(): return key.has_authority)
	key.despawn()
	await until("it is gone", func(): return old.stats.queued_bytes == 0)
	await host().multiplayer.multiplayer_peer.hosting
	var heard = record(old.message_received)
	old.send("godot.knock", 77)
	await until("it is answered", func(): return heard)
	same([heard[0].name, heard[0].payload.code], ["godot.bye", "version"])
