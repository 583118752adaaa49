extends "transport.gd"
## A session over a WebSocket.

## Holds the window and, beyond it, the largest message that a relay takes by default, many times.
const BUFFER_BYTES := 4 << 20

var _socket := WebSocketPeer.new()


func _init(url: String, tls: TLSOptions) -> void:
	_socket.inbound_buffer_size = BUFFER_BYTES
	_socket.outbound_buffer_size = BUFFER_BYTES
	if _socket.connect_to_url(url, tls) != OK:
		close_code = 0


func poll() -> Array[PackedByteArray]:
	var messages: Array[PackedByteArray] = []
	_socket.poll()
	while _socket.get_available_packet_count() > 0:
		messages.append(_socket.get_packet())
	is_open = _socket.get_ready_state() == WebSocketPeer.STATE_OPEN
	if not is_open and _socket.get_ready_state() == WebSocketPeer.STATE_CLOSED:
		close_code = maxi(_socket.get_close_code(), 0)
		close_reason = _socket.get_close_reason()
	return messages


func send(bytes: PackedByteArray, _reliable: bool) -> void:
	if _socket.get_ready_state() != WebSocketPeer.STATE_OPEN:
		return
	# Carrying on past a frame that was not sent would leave a hole in the lane.
	if _socket.send(bytes, WebSocketPeer.WRITE_MODE_BINARY) != OK:
		_socket.close(-1)


func close(code: int) -> void:
	_socket.close(code)
