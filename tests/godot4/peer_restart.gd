extends "games.gd"
## Reliable RPCs while the test kills the relay and starts it again. The second argument is its
## `--state` folder.


## Whether a checkpoint has this text in it.
func is_saved(folder, text):
	for file in DirAccess.get_files_at(folder) if DirAccess.dir_exists_absolute(folder) else []:
		var bytes = FileAccess.get_file_as_bytes(folder.path_join(file))
		if not file.contains("tmp") and text.to_utf8_buffer().hex_encode() in bytes.hex_encode():
			return true
	var folders = Array(DirAccess.get_directories_at(folder))
	return folders.any(func(name): return is_saved(folder.path_join(name), text))


func test_rpcs_arrive_once_and_in_order():
	var games = [host(), guest("Ann"), guest("Bo")]
	await hears(games[1], "peer_connected Bo")
	await hears(games[2], "peer_connected Ann")
	var rooms = games.map(func(game): return game.multiplayer.multiplayer_peer.room)
	var gaps = rooms.map(func(room): return record(room.gap))
	var signals = games.map(func(game): return game.signals.duplicate())
	rooms[0].shared.set_fields({"mark": "everyone is here"})
	await until("it is saved", func(): return is_saved(arguments[1], "everyone is here"))
	var sent = 0
	while sent < 20 or gaps.any(func(list): return list.is_empty()):
		games[0].tell.rpc(sent)
		games[1].tell.rpc(sent)
		sent += 1
		if sent == 20:
			print("saved")
		await process_frame
	await until("all arrive", func(): return games[2].calls.size() >= 2 * sent)
	for sender in ["Host", "Ann"]:
		var calls = games[2].calls.filter(func(one): return one[0] == sender)
		same(calls.map(func(one): return one[1]), range(sent))
	same(games.map(func(game): return game.signals), signals)
