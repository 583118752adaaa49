extends Node
## A TCP proxy to the relay that delays what passes, and can be cut.

## The round trip that it adds, in milliseconds.
var lag := 0
var refusing := false
var url: String

var _server := TCPServer.new()
var _port: int
## For each direction of each connection: its two ends, and what is under way with its time.
var _ways := []


func _init(relay):
	_port = int(relay.get_slice(":", 2))
	_server.listen(0, "127.0.0.1")
	url = "ws://127.0.0.1:%d" % _server.get_local_port()


func _process(_delta):
	while _server.is_connection_available():
		var client = _server.take_connection()
		if not refusing:
			var relay = StreamPeerTCP.new()
			relay.connect_to_host("127.0.0.1", _port)
			_ways.append_array([[client, relay, []], [relay, client, []]])
	for way in _ways:
		_carry(way[0], way[1], way[2])


## Ends every connection with no close frame, as a crash of either end would.
func cut():
	for way in _ways:
		way[0].disconnect_from_host()
	_ways.clear()


func _carry(from, to, waiting):
	var now = Time.get_ticks_msec()
	from.poll()
	if from.get_status() == from.STATUS_CONNECTED and from.get_available_bytes() > 0:
		waiting.append([now + lag / 2.0, from.get_data(from.get_available_bytes())[1]])
	while waiting and waiting[0][0] <= now and to.get_status() == to.STATUS_CONNECTED:
		to.set_no_delay(true)
		to.put_data(waiting.pop_front()[1])
	if waiting.is_empty() and from.get_status() in [from.STATUS_NONE, from.STATUS_ERROR]:
		to.disconnect_from_host()
