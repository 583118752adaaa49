class_name BatonMultiplayerPeer
extends MultiplayerPeerExtension
## Runs Godot's own RPCs, spawners and synchronisers through a Baton relay, so that players meet by
## room name and nobody forwards a port.
##
## [codeblock]
## multiplayer.multiplayer_peer = BatonMultiplayerPeer.host("wss://relay.example", "friday")
## multiplayer.multiplayer_peer = BatonMultiplayerPeer.join("wss://relay.example", "friday")
## [/codeblock]
## As with ENet, the host is peer 1, guests reach each other through it, and the game ends with it.

## The host's room is open and guests can join. With an empty name, [member room] has its code.
signal hosting
## Nobody hosts the room yet, the host has fallen silent, or a server cannot reach the relay. The
## peer goes on trying; this is the time to tell the player.
signal waiting(reason: BatonError)
## A host that had fallen silent answers again.
signal recovered

const _Guest := preload("internal/guest.gd")
const _Host := preload("internal/host.gd")
const _Meeting := preload("internal/meeting.gd")
const _Route := preload("internal/route.gd")
const _Server := preload("internal/server.gd")
const _Tunnel := preload("internal/tunnel.gd")

## The most seats that a relay gives a room by default.
const _MOST_SEATS := 1024

## Why the connection failed or ended; null until then.
var error: BatonError
## Seconds that a guest waits for a host, and that a peer may be away before it is disconnected.
## Unless it is set, a host that has crashed is given up after 4.
var timeout: float:
	get:
		return _meeting.patience()
	set(value):
		_meeting.timeout = maxf(value, 0.0)
## The room underneath, for its name, status and round trips; null while the peer is closed.
var room: BatonRoom

var _url: String
var _room_name: String
var _options: Dictionary
var _id := 0
var _status := CONNECTION_DISCONNECTED
var _meeting := _Meeting.new()
var _tunnel := _meeting.tunnel
var _target := 0
var _mode := TRANSFER_MODE_RELIABLE
var _channel := 0
var _polled_in := -1


## A peer that takes the place of [code]ENetMultiplayerPeer.new()[/code]: call
## [method create_server] or [method create_client] next.
func _init(url := "ws://localhost:9001", room_name := "", options := {}) -> void:
	_url = url
	_room_name = room_name
	_options = options


## Opens a room as peer 1. The options are those of [method BatonRoom.join].
static func host(url: String, room_name: String, options := {}) -> BatonMultiplayerPeer:
	var peer := BatonMultiplayerPeer.new(url, room_name, options)
	peer._open(TARGET_PEER_SERVER, _Host.new(), peer._host_options())
	return peer


## Opens a room as peer 1 and its trusted server, which takes no seat and which no player can
## replace. The option [code]token[/code] must have the claim [code]server: true[/code].
static func serve(url: String, room_name: String, options := {}) -> BatonMultiplayerPeer:
	var peer := BatonMultiplayerPeer.new(url, room_name, options)
	peer._open(TARGET_PEER_SERVER, _Server.new(), options.merged({"create": true}, true))
	return peer


## Joins a host's room as a guest. With the option [code]trusted[/code], only a trusted server's.
static func join(url: String, room_name: String, options := {}) -> BatonMultiplayerPeer:
	var peer := BatonMultiplayerPeer.new(url, room_name, options)
	peer.create_client()
	return peer


## Hosts, for a game that was written for ENet. Only [param max_clients] counts.
func create_server(_port := 0, max_clients := 32, _channels := 0, _in := 0, _out := 0) -> Error:
	var seats := {"max_players": mini(max_clients + 1, _MOST_SEATS)}
	return _open(TARGET_PEER_SERVER, _Host.new(), _host_options().merged(seats))


## Joins, for a game that was written for ENet. No argument counts.
func create_client(
	_address := "", _port := 0, _channels := 0, _in := 0, _out := 0, _own := 0
) -> Error:
	var id := generate_unique_id()
	return _open(id, _Guest.new(id), _options)


## The player behind a peer id, with its name, identity and round trip. A host knows its guests, and
## a guest its host; for any other id it is null.
func get_player(peer: int) -> BatonPlayer:
	return _tunnel.routes[peer].player if peer in _tunnel.routes else null


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE and is_instance_valid(room):
		_meeting.close()
		room.queue_free()


func _host_options() -> Dictionary:
	return _options.merged({"create": _room_name.strip_edges().is_empty()}, true)


func _open(id: int, meeting: _Meeting, options: Dictionary) -> Error:
	if _status != CONNECTION_DISCONNECTED:
		return ERR_ALREADY_IN_USE
	_id = id
	error = null
	# An ENet server is up at once, and games spawn the host's player on the next line.
	_status = CONNECTION_CONNECTED if _is_server() else CONNECTION_CONNECTING
	room = BatonRoom.new()
	# In the tree, it sends at the end of each frame, and leaves when the game quits.
	var root: Window = (Engine.get_main_loop() as SceneTree).root
	root.add_child.call_deferred(room, false, Node.INTERNAL_MODE_FRONT)
	var watch := Timer.new()
	watch.autostart = true
	watch.timeout.connect(_close_if_abandoned)
	room.add_child(watch)
	_polled_in = -1
	meeting.timeout = _meeting.timeout
	_meeting = meeting
	_tunnel = meeting.tunnel
	meeting.open(room, _room_name, options.merged({"url": _url}, true))
	return OK


## A game may set its [code]multiplayer_peer[/code] to null and keep this one in a variable. An ENet
## peer then falls silent, but the room would go on answering for this one.
func _close_if_abandoned() -> void:
	var is_idle := _polled_in >= 0 and Engine.get_process_frames() > _polled_in + 1
	if is_idle and not peer_connected.has_connections():
		_close()


func _poll() -> void:
	if not is_instance_valid(room):
		return
	room._receive()
	_meeting.poll()
	# One message a frame is the cheapest, but a game that polls in a loop never ends its frame.
	if _polled_in == Engine.get_process_frames():
		room._flush()
	_polled_in = Engine.get_process_frames()
	# A handler may close this peer, or drop the last reference to it.
	var alive := self
	while alive._status != CONNECTION_DISCONNECTED and _meeting.news:
		var news := _meeting.news[0]
		# The engine reads packets after this call, and would drop those of a peer that has gone.
		var parts := news.kind in [_Meeting.Kind.DISCONNECTED, _Meeting.Kind.ENDED]
		if parts and _tunnel.has_packets_from(news.peer):
			break
		_meeting.news.pop_front()
		_tell(news)


func _tell(news: _Meeting.News) -> void:
	match news.kind:
		_Meeting.Kind.HOSTING:
			hosting.emit()
		_Meeting.Kind.CONNECTED:
			_status = CONNECTION_CONNECTED
			peer_connected.emit(news.peer)
		_Meeting.Kind.DISCONNECTED:
			_meeting.parting.erase(news.peer)
			peer_disconnected.emit(news.peer)
		_Meeting.Kind.WAITING:
			if not waiting.has_connections():
				push_warning("Baton: still trying: %s" % news.error)
			waiting.emit(news.error)
		_Meeting.Kind.RECOVERED:
			recovered.emit()
		_Meeting.Kind.ENDED:
			error = news.error
			if _is_server():
				push_warning("Baton: hosting has ended: %s" % error)
			elif _status == CONNECTION_CONNECTED:
				peer_disconnected.emit(TARGET_PEER_SERVER)
			_close()


func _close() -> void:
	_status = CONNECTION_DISCONNECTED
	_meeting.close()
	if is_instance_valid(room):
		room.queue_free()
	room = null


func _disconnect_peer(peer: int, force: bool) -> void:
	if _status == CONNECTION_CONNECTED:
		_meeting.dismiss(peer, BatonError.new("kicked", "the connection was ended"), not force)


func _put_packet_script(buffer: PackedByteArray) -> Error:
	if _status != CONNECTION_CONNECTED:
		return ERR_UNCONFIGURED
	if buffer.is_empty() or buffer.size() > _Tunnel.PACKET_BYTES or _channel & ~0xFF:
		push_error("Baton: a packet has from 1 byte to 16 MiB, and a channel up to 255")
		return ERR_INVALID_PARAMETER
	var tag := _channel << 3 | _Tunnel.MODE_TAGS[_mode]
	var route: _Route = _tunnel.routes.get(_target if _id == TARGET_PEER_SERVER else 1)
	if route:
		_tunnel.send(route, buffer, tag)
	elif _target <= 0:
		for peer in _tunnel.routes:
			if peer != -_target:
				_tunnel.send(_tunnel.routes[peer], buffer.duplicate(), tag)
	return OK


func _get_packet_script() -> PackedByteArray:
	return _tunnel.take()


func _get_available_packet_count() -> int:
	return _tunnel.packets.size() - _tunnel.taken


func _get_packet_peer() -> int:
	return _tunnel.senders[_tunnel.taken] if _tunnel.senders else 0


func _get_packet_mode() -> TransferMode:
	var tag := _tunnel.tags[_tunnel.taken] if _tunnel.tags else 0
	if not tag & _Tunnel.LOSSY:
		return TRANSFER_MODE_RELIABLE
	return TRANSFER_MODE_UNRELIABLE_ORDERED if tag & _Tunnel.ORDERED else TRANSFER_MODE_UNRELIABLE


func _get_packet_channel() -> int:
	return _tunnel.tags[_tunnel.taken] >> 3 if _tunnel.tags else 0


func _get_max_packet_size() -> int:
	return _Tunnel.PACKET_BYTES


func _set_target_peer(peer: int) -> void:
	_target = peer


func _set_transfer_mode(mode: TransferMode) -> void:
	_mode = mode


func _get_transfer_mode() -> TransferMode:
	return _mode


func _set_transfer_channel(channel: int) -> void:
	_channel = channel


func _get_transfer_channel() -> int:
	return _channel


func _set_refuse_new_connections(enable: bool) -> void:
	_meeting.refusing = enable


func _is_refusing_new_connections() -> bool:
	return _meeting.refusing


func _get_unique_id() -> int:
	return _id


func _is_server() -> bool:
	return _id == TARGET_PEER_SERVER


func _is_server_relay_supported() -> bool:
	return true


func _get_connection_status() -> ConnectionStatus:
	return _status
