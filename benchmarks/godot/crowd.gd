extends SceneTree
## Fills the room of room.gd with players who walk in circles at 20 Hz. They are shown only to the
## team "watchers" and read nothing, so they leave the machine to what is measured.
##
## Arguments: a relay's URL, the number of players.

const HELLO := '{"baton":1,"relevancy":{"team":"watchers"}}'
const FRAME := '{"n":%d,"time":%d,"ack":1e12,"got":1e12,"updates":[{"id":%d,"time":%d,"set":%s}]}'

var _sockets: Array[WebSocketPeer] = []
## Each socket's player; 0 once it has said hello.
var _ids: Dictionary[WebSocketPeer, int] = {}


func _initialize() -> void:
	Engine.max_fps = 60
	create_timer(120).timeout.connect(quit)


func _process(_delta: float) -> bool:
	var arguments := OS.get_cmdline_user_args()
	if _sockets.size() < arguments[1].to_int():
		_sockets.append(WebSocketPeer.new())
		_sockets[-1].connect_to_url(arguments[0] + "/ws?room=bench")
	for index in range(Engine.get_process_frames() % 3, _sockets.size(), 3):
		_play(_sockets[index], index)
	return false


func _play(socket: WebSocketPeer, index: int) -> void:
	socket.poll()
	while socket.get_available_packet_count() > 0:
		var message := socket.get_packet()
		if not _ids[socket]:
			_ids[socket] = int(JSON.parse_string(message.get_string_from_utf8()).id)
	if socket.get_ready_state() != WebSocketPeer.STATE_OPEN:
		return
	if socket not in _ids:
		_ids[socket] = 0
		socket.send_text(HELLO)
	elif _ids[socket]:
		var now := Time.get_ticks_msec()
		var place := Vector2.from_angle(now / 1000.0 + index) * 300.0
		var fields := JSON.stringify({"x": place.x, "y": place.y}, "", false, true)
		socket.send_text(FRAME % [now, now, _ids[socket], now, fields])
