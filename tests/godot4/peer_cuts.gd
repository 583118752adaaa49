extends "games.gd"
## RPCs while the test keeps cutting every link through the second address.

var direct := url


func room_of(game):
	return game.multiplayer.multiplayer_peer.room


func test_rpcs_arrive_once_and_in_order():
	url = arguments[1]
	var games = [host(), guest("Ann")]
	await hears(games[1], "connected_to_server")
	print("connected")
	var sent = 0
	while games.any(func(game): return room_of(game).stats.reconnects < 5):
		games[0].tell.rpc(sent)
		games[1].tell.rpc(sent)
		sent += 1
		await process_frame
	print("counted")
	await until(
		"all arrive", func(): return games.all(func(game): return game.calls.size() >= sent)
	)
	for game in games:
		same(game.calls.map(func(one): return one[1]), range(sent))
	same(games[0].signals, ["peer_connected Ann"])
	same(games[1].signals, ["connected_to_server", "peer_connected Host"])


## Ends a game's connection as a crash would: with no word to the relay.
func crash(game):
	var connection = room_of(game)._session.connection
	connection._close(connection.RETRYING)
	connection._enter(connection.Stage.WAITING, INF)


func test_a_crashed_guest_times_out_and_a_crashed_host_is_replaced():
	url = direct
	var games = [host(), guest("Ann"), guest("Bo")]
	await hears(games[1], "peer_connected Bo")
	await hears(games[2], "peer_connected Ann")
	games[0].multiplayer.multiplayer_peer.timeout = 0.5
	crash(games[2])
	await hears(games[0], "peer_disconnected Bo")
	await hears(games[1], "peer_disconnected Bo")
	crash(games[0])
	var peer = games[1].multiplayer.multiplayer_peer
	same((await peer.waiting).code, "timeout")
	await hears(games[1], "server_disconnected")
	same([peer.error.code, peer._meeting._patience_for(1)], ["timeout", 4.0])
	await host("Again").multiplayer.multiplayer_peer.hosting
	await hears(guest("Cy"), "connected_to_server")
