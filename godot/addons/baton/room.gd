class_name BatonRoom
extends Node
## One player's place in a room on a Baton relay, shared with browsers and native clients.
##
## [codeblock]
## var error := await room.join("plaza", {url = "ws://localhost:9001", name = "Ann"})
## if not error:
##     room.me.set_fields({x = 100, y = 50})
## [/codeblock]
## It runs by itself while it is in the tree, paused or not, and resumes after a lost connection.
## A command returns false if it is refused, and [signal error_occurred] says why.

## The room's state has arrived. The signals for the players and entities in it follow.
signal joined
signal join_failed(error: BatonError)
## The seat is gone for good. After [method leave] the code is [code]"left"[/code].
signal closed(error: BatonError)
## Every second of [method find_match]: how many are [code]waiting[/code], for how many
## [code]seconds[/code] this player has, and how many of its party are [code]missing[/code].
signal waiting(report: Dictionary)
signal status_changed(status: String)
## A command was refused, here or by the room. With nothing connected, it goes to the debugger.
signal error_occurred(error: BatonError)
## The room came back from an older checkpoint: recent changes and messages may be lost.
signal gap
## Also for this player, for spectators, and for those who were there first.
signal player_joined(player: BatonPlayer)
signal player_left(player: BatonPlayer, reason: BatonError)
## A player's name, team, readiness, presence or round trip changed.
signal player_changed(player: BatonPlayer)
## When its view begins; also for what was there at the join.
signal spawned(entity: BatonEntity)
## When its view has reached its end.
signal despawned(entity: BatonEntity)
## An entity came into view, or left it. Avatars only ever enter and exit.
signal entered(entity: BatonEntity)
signal exited(entity: BatonEntity)
signal host_changed(host: BatonPlayer)
signal leader_changed(leader: BatonPlayer)
signal phase_changed(phase: String)
signal scene_changed(scene: String)
signal settings_changed(settings: Dictionary)
## The rules have changed a key of [member BatonPlayer.saved].
signal saved_changed(key: String, value: Variant, old: Variant)
## A message that is not on an entity.
signal message_received(message: BatonMessage)

const _Address := preload("internal/address.gd")
const _Farewell := preload("internal/farewell.gd")
const _Listing := preload("internal/listing.gd")
const _Messages := preload("internal/messages.gd")
const _Options := preload("internal/options.gd")
const _Search := preload("internal/search.gd")
const _Session := preload("internal/session.gd")
const _Values := preload("internal/values.gd")

## The relay: [code]ws://[/code], [code]wss://[/code], [code]http://[/code], [code]https://[/code]
## or [code]enet://[/code].
@export var url := "ws://localhost:9001"

## [code]"joining"[/code], [code]"live"[/code], [code]"reconnecting"[/code] or
## [code]"closed"[/code].
var status: String:
	get:
		return _session.status
var room_name: String:
	get:
		return _session.roster.info.name
var me: BatonPlayer:
	get:
		return _session.roster.by_id.get(_session.id)
## By slot.
var players: Array[BatonPlayer]:
	get:
		return _session.roster.list(false)
var spectators: Array[BatonPlayer]:
	get:
		return _session.roster.list(true)
## The spawned entities in view, by id: not avatars, and not the shared state.
var entities: Array[BatonEntity]:
	get:
		return _session.replica.list()
## State that any player may write. Each join has a new one.
var shared: BatonEntity:
	get:
		return _session.replica.entities[0]
## Who inherits orphans and runs the rules; null for the relay.
var host: BatonPlayer:
	get:
		return _session.roster.holder("host")
## Who may start, kick and change settings.
var leader: BatonPlayer:
	get:
		return _session.roster.holder("leader")
## Where the rules run: [code]"none"[/code], [code]"dedicated"[/code] or [code]"hosted"[/code].
var mode: String:
	get:
		return _session.roster.info.mode
## [code]"lobby"[/code], [code]"countdown"[/code] or [code]"playing"[/code].
var phase: String:
	get:
		return _session.roster.info.phase
var scene: String:
	get:
		return _session.roster.info.scene
## The queue that made the room, or empty.
var queue: String:
	get:
		return _session.roster.info.queue
var settings: Dictionary:
	get:
		return _session.roster.info.settings
var max_players: int:
	get:
		return int(_session.roster.info.maxPlayers)
## How many ready players a start needs.
var min_players: int:
	get:
		return int(_session.roster.info.minPlayers)
## Whether new players are refused.
var locked: bool:
	get:
		return "locked" in _session.roster.info
## Whether the room is left out of the list and of quick match.
var private: bool:
	get:
		return "private" in _session.roster.info
## Whether the room and its seats are kept while nobody is in it.
var persist: bool:
	get:
		return "persist" in _session.roster.info
## Whether this join found a seat that its identity had already.
var resumed: bool:
	get:
		return _session.resumed
## The room's clock in seconds, the same for every player.
var time: float:
	get:
		return _session.time() / 1000.0
## The [member time] at which the last countdown ends.
var start_at: float:
	get:
		return _session.roster.info.startAt / 1000.0
## Round trip and jitter in milliseconds; bytes and frames each way; queued bytes; reconnects.
var stats: Dictionary:
	get:
		return _session.stats()
## The relay's page, opened in this room. Empty over ENet.
var invite_url: String:
	get:
		var page := _session.address.page() if room_name else ""
		# A page that follows the link will not open a public room in place of a private one.
		var is_on := func(guard: String) -> bool: return guard in _session.roster.info
		var guards := "-".join(["private", "password"].filter(is_on))
		var access := "&access=" + guards if guards else ""
		return "%s/?room=%s%s" % [page, room_name.uri_encode(), access] if page else ""

var _session := _Session.new(self)
var _handlers := {}
var _polling := false
var _received_in := -1


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS
	# Before the game's nodes, so that they draw this frame's views.
	process_priority = -100


func _process(_delta: float) -> void:
	# A multiplayer peer may have done that in this frame.
	if _received_in != Engine.get_process_frames():
		_receive()
	# After them, so that what they write leaves in this frame.
	_flush.call_deferred()


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		_Farewell.new(_session)


## Joins a room, or opens it; with an empty name, finds a public one with a free seat. Awaiting it
## gives null once the room's state has arrived, or the reason for a refusal. Options: url, game,
## name, version, scene, password, token, guest, resume, data, max_players, min_players, settings,
## create, open, private, persist, spectate, passive, fields, relevancy, budget, tls.
func join(room := "", options := {}) -> BatonError:
	return await _open(room, options, _Options.JOIN)


## Waits in a queue, and joins a new room once enough players are found. Await it as [method join],
## whose options it takes, and these: party (another [BatonRoom]), and unless the relay's rules
## declare the queue, players, teams, min_players and wait. [method leave] gives up.
func find_match(queue_name: String, options := {}) -> BatonError:
	var asked := _Search.with_party(options).merged({"queue": queue_name}, true)
	return await _open("", asked, _Options.JOIN.merged(_Search.OPTIONS))


## Gives up the seat, after the messages already sent. [signal closed] follows. Freeing the node
## does the same, and so does quitting, though that cannot wait for a slow link.
func leave() -> void:
	_session.leave()


## Receives, emits signals and sends. Only a node outside the tree needs it called, every frame.
func poll() -> void:
	_receive()
	_flush()


## The relay's public rooms as an array of dictionaries, or a [BatonError]; await it. Option: game.
func list_rooms(options := {}) -> Variant:
	return await _Listing.rooms(self, _Address.new(url).page(), options)


## A leaderboard as an array of dictionaries with rank, identity, name and value, or a [BatonError];
## await it. Options: game, limit (10), and around, an identity to put in the middle.
func scores(board: String, options := {}) -> Variant:
	return await _Listing.scores(self, _Address.new(url).page(), board, options)


## Any player, or any entity in view; null if there is none.
func entity(id: int) -> BatonEntity:
	if id in _session.replica.cues.hidden:
		return null
	return _session.replica.entities.get(id, _session.roster.by_id.get(id))


## Spawns an entity and returns it at once, or null if that is refused. Options: key, parent,
## claimable, orphan, relevancy, priority, rate.
func spawn(kind: String, state := {}, options := {}) -> BatonEntity:
	return _session.commands.spawn(kind, state, options)


## Calls [param handler] with each player that is here, and each that joins. Returns what stops it.
func on_join(handler: Callable) -> Callable:
	var remover := _Messages.subscribe(player_joined, handler)
	for player in players + spectators:
		if player._introduced:
			handler.call(player)
	return remover


## Calls [param handler] with each entity that is here, and each that is spawned.
func on_spawn(handler: Callable) -> Callable:
	var remover := _Messages.subscribe(spawned, handler)
	for one in entities:
		if one._announced:
			handler.call(one)
	return remover


## Sends a message. Options: to ("others", "all", "host" or a player), delivery ("reliable",
## "unreliable" or "sequenced"), channel. It is also false, with no error, while the queue is full.
func send(message: String, payload: Variant = null, options := {}) -> bool:
	return _session.messages.send(null, message, payload, options)


## Calls [code]handler(payload, from)[/code] for each message of this name. Returns what stops it.
func on_message(message: String, handler: Callable, authority_only := false) -> Callable:
	return _Messages.listen(message_received, message, handler, authority_only)


## Asks one receiver, by default the host. Awaiting it gives the answer or a [BatonError].
## Options: to, timeout (in seconds).
func call_peer(message: String, payload: Variant = null, options := {}) -> Variant:
	return await _session.messages.call_peer(null, message, payload, options)


## Answers calls of this name with what [code]handler(payload, from)[/code] returns, which may be a
## [BatonError]. The handler may await. Returns what stops it.
func handle(message: String, handler: Callable) -> Callable:
	return _Messages.register(_handlers, message, handler)


## In a room with rules: sets the command that each tick takes, or adds to the next tick alone.
func input(command: Dictionary, once := false) -> bool:
	return _session.inputs.input(command, once)


## Leader only: starts the countdown, if enough players are there and all are ready.
func start() -> bool:
	return _session.commands.lead("start", {"op": "start"})


## Leader only: goes back to the lobby, where nobody is ready.
func return_to_lobby() -> bool:
	return _session.commands.lead("return to the lobby", {"op": "lobby"})


## Leader only: changes [member scene]. Connections, ids and slots stay.
func change_scene(to: String) -> bool:
	return _session.commands.lead("change the scene", {"op": "scene", "scene": to})


## Leader only: merges into [member settings]; null removes one. The room itself acts on locked,
## maxPlayers, minPlayers and countdown (in seconds).
func configure(changes: Dictionary) -> bool:
	if not _session.check_open():
		return false
	var faults: Array[String] = []
	var plain: Dictionary = _Values.plain(changes, _session.limit("nesting") + 1, faults)
	return (
		_session.check_faults(faults, "configure")
		and _session.commands.lead("change settings", {"op": "configure", "settings": plain})
	)


## Leader only: removes a player, who is told [param reason] and cannot resume.
func kick(player: BatonPlayer, reason := "") -> bool:
	return _session.commands.lead("kick", {"op": "kick", "player": player.id, "reason": reason})


func _open(room: String, options: Dictionary, known: Dictionary) -> BatonError:
	if status != "closed":
		if not _session.is_leaving():
			_session.refuse("invalid", "this node is in a room already: leave it first")
			return _session.error
		await status_changed
		return await _open(room, options, known)
	var faults: Array[String] = []
	var hello := _Options.read(options, known, faults)
	var address := _Address.new(hello.get("url", url))
	if address.url.is_empty():
		faults.append('"%s" is no address such as ws://host:port' % hello.get("url", url))
	address.tls = hello.get("tls")
	hello.erase("url")
	hello.erase("tls")
	if room.strip_edges():
		hello["room"] = room
	_retire.call_deferred(_session)
	_session = _Session.new(self)
	if faults:
		_session.end(BatonError.new("invalid", faults[0]))
	else:
		_session.open(address, hello)
	return await _session.answered


func _receive() -> void:
	if not _polling:
		_polling = true
		_received_in = Engine.get_process_frames()
		_session.receive()
		while _session.reports:
			waiting.emit(_session.reports.pop_front())
		_session.events.dispatch()
		_polling = false


func _flush() -> void:
	_session.flush()


## A handler may join again while the old session's signals are still being emitted.
static func _retire(session: _Session) -> void:
	session.events.dispatch()
	session.free()
