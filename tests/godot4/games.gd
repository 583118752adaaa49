extends "story.gd"
## Sets up copies of game.gd.

const Game := preload("game.gd")

var peer_names := {}


func play(title, peer):
	var game = Game.new()
	game.name = title
	game.peer_names = peer_names
	peer_names[peer.get_unique_id()] = title
	keep(game).multiplayer.multiplayer_peer = peer
	return game


func id_of(game):
	return game.multiplayer.get_unique_id()


func host(title = "Host", options = {}):
	return play(title, BatonMultiplayerPeer.host(url, _test, options))


func guest(title, options = {}):
	return play(title, BatonMultiplayerPeer.join(url, _test, options))


func hears(game, event):
	await until("%s has %s" % [game.name, event], func(): return event in game.signals)
