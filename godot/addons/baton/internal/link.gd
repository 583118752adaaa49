## This end of a session: frame numbers, acknowledgements, the ordered lane and the window.
##
## It outlives a connection: requests stay in the lane until the room has counted them, so a resume
## sends exactly what was lost. Times are in milliseconds.

## On a lossy link: a frame of updates arrived, or is given up for lost.
signal settled(carried: Dictionary[int, int], delivered: bool)

## The places in the record of a frame that has not been answered.
enum { NUMBER, SENT_AT, SHARE, CARRIED }

const Binary := preload("binary.gd")
const Frame := preload("frame.gd")
const Incoming := preload("incoming.gd")

const HEARTBEAT := 1000.0

## Unacknowledged data above which nothing more is sent.
const WINDOW_BYTES := 128 << 10
const WINDOW_FRAMES := 64

## How long an acknowledgement waits for a frame to ride on.
const ACK_DELAY := 250.0
const LOSSY_ACK_DELAY := 30.0

## Unreliable messages that wait for the link. Beyond it the oldest are dropped.
const LOOSE_BYTES := 256 << 10

## Whether state travels on a channel that can lose and reorder it.
var lossy := false
## How many requests the room has counted, and the size of those that it has not.
var acked := 0
var backlog := 0
## How many of the room's events have arrived.
var received := 0
## Negative until it is known.
var rtt := -1.0
var jitter := 0.0
## When a frame is due even with nothing to say.
var due_at := 0.0

var _lane: Array[PackedByteArray] = []
## How many of the lane's requests have been sent on this connection.
var _sent := 0
var _loose: Array[PackedByteArray] = []
var _loose_bytes := 0
var _frames := 0
var _flights: Array[Array] = []
## Bytes and frames: sent and not acknowledged; received and not answered.
var _window := Vector2i.ZERO
var _unanswered := Vector2i.ZERO
var _newest := 0
var _newest_at := 0.0
var _missed := 0
## What the last header said: the newest frame, and how many events had come.
var _told_newest := 0
var _told_received := -1


## Begins a new connection. The room has [param got] of the requests; if null, both start anew.
func reconnect(now: float, is_lossy: bool, got: Variant) -> void:
	_count(pushed() if got == null else int(got))
	if got == null:
		acked = 0
		received = 0
	lossy = is_lossy
	due_at = now
	_sent = 0
	_loose.clear()
	_loose_bytes = 0
	_frames = 0
	_flights.clear()
	_window = Vector2i.ZERO
	_newest = 0
	_missed = 0
	_told_newest = 0
	_told_received = -1


## Queues a reliable request and returns how many there have been.
func push(request: PackedByteArray) -> int:
	backlog += request.size()
	_lane.append(request)
	return pushed()


## Queues a reliable request that must not overtake the unreliable ones that wait. They join it.
func push_after_loose(request: PackedByteArray) -> void:
	if _loose:
		_lane.append_array(_loose)
		backlog += _loose_bytes
		_loose.clear()
		_loose_bytes = 0
	push(request)


## Takes back request [param number] if it is the last and has not left yet.
func retract(number: int) -> bool:
	if number != pushed() or not has_unsent():
		return false
	backlog -= _lane.pop_back().size()
	return true


## Lets [param editor] replace the waiting requests, newest first, until it gives null.
func rewrite(editor: Callable) -> void:
	for index in range(_lane.size() - 1, _sent - 1, -1):
		var edited: Variant = editor.call(_lane[index])
		if edited == null:
			return
		backlog += edited.size() - _lane[index].size()
		_lane[index] = edited


func pushed() -> int:
	return acked + _lane.size()


func push_loose(request: PackedByteArray) -> void:
	_loose.append(request)
	_loose_bytes += request.size()
	while _loose_bytes > LOOSE_BYTES and _loose.size() > 1:
		_loose_bytes -= _loose.pop_front().size()


## Whether it has anything to send, if only a header.
func is_due(now: float) -> bool:
	return _sent < _lane.size() or not _loose.is_empty() or now >= due_at


func has_unsent() -> bool:
	return _sent < _lane.size()


## Whether the room has answered all that was sent to it.
func is_answered() -> bool:
	return _window.y == 0 and _lane.is_empty()


func has_credit() -> bool:
	return _window.x < WINDOW_BYTES and _window.y < WINDOW_FRAMES


## Whether a request may be sent. Counting frames as state does would stall a burst of small ones.
func lane_is_open() -> bool:
	return _window.x < WINDOW_BYTES and _flights.size() < 16 * WINDOW_FRAMES


func write_events(frame: Frame, limit: int) -> void:
	while _sent < _lane.size() and frame.add(Frame.EVENTS, _lane[_sent], limit):
		_sent += 1


func write_loose(frame: Frame, limit: int) -> void:
	while _loose and frame.add(Frame.LOOSE, _loose[0], limit):
		_loose_bytes -= _loose.pop_front().size()


func seal(now: float, frame: Frame) -> PackedByteArray:
	_frames += 1
	var bytes := _header(now, frame.sections)
	bytes.append_array(frame.body)
	due_at = now + HEARTBEAT
	_unanswered = Vector2i.ZERO
	# A room that never answers must not make heartbeats pile up.
	if frame.size or _flights.size() < WINDOW_FRAMES:
		var share := Vector2i(frame.size, signi(frame.size))
		_flights.append([_frames, now, share, frame.carried if frame.carried else null])
		_window += share
	return bytes


## Takes in a frame's header. Returns false if a newer frame came first, so its updates are stale.
func receive(now: float, frame: Incoming) -> bool:
	if frame.got > acked:
		_count(mini(frame.got, acked + _sent))
	var ack := frame.ack
	while _flights and _flights[0][NUMBER] <= ack:
		var behind: int = ack - _flights[0][NUMBER]
		if behind == 0:
			_measure(maxf(now - _flights[0][SENT_AT] - frame.held, 0.0))
		_land(behind == 0 or (behind <= 32 and not frame.missed >> (behind - 1) & 1))
	var n := frame.n
	var is_newest := n > _newest
	if is_newest:
		if lossy:
			var skipped := mini(n - _newest - 1, 32)
			var gap := (1 << skipped) - 1
			_missed = (_missed & 0xFFFFFFFF >> skipped >> 1) << skipped << 1 | gap
		_newest = n
		_newest_at = now
	if frame.has_content:
		_unanswered += Vector2i(frame.end + Incoming.HIDDEN_BYTES * frame.events.size(), 1)
		var pressing := 4 * _unanswered.x > WINDOW_BYTES or 3 * _unanswered.y > WINDOW_FRAMES
		var delay := LOSSY_ACK_DELAY if lossy else ACK_DELAY
		due_at = minf(due_at, now if pressing else now + delay)
	return is_newest


## On a lossy link, gives up on frames that were never answered. Until the round trip is known it
## is taken to be long, or no answer could come in time to measure it.
func expire(now: float) -> void:
	var timeout := 3000.0 if rtt < 0.0 else 2.0 * rtt + 4.0 * jitter + 150.0
	while lossy and _window.y > 0 and _flights[0][SENT_AT] + timeout <= now:
		# Widens the time-out, in case the round trip has outgrown it.
		jitter = minf(jitter + 5.0 * _flights[0][SHARE].y, 1000.0)
		_land(false)


## A reliable link needs to hear each thing only once.
func _header(now: float, sections: int) -> PackedByteArray:
	var bytes := PackedByteArray([sections])
	Binary.write_varint(bytes, _frames)
	Binary.write_varint(bytes, int(now))
	if _newest > (0 if lossy else _told_newest):
		bytes[0] |= Frame.ACK
		Binary.write_varint(bytes, _newest)
		Binary.write_varint(bytes, maxi(int(now - _newest_at), 0))
	if _missed:
		bytes[0] |= Frame.MISSED
		Binary.write_varint(bytes, _missed)
	if lossy or received > _told_received:
		bytes[0] |= Frame.GOT
		Binary.write_varint(bytes, received)
	_told_newest = _newest
	_told_received = received
	return bytes


func _measure(sample: float) -> void:
	rtt = sample if rtt < 0.0 else rtt
	jitter += (absf(sample - rtt) - jitter) / 8.0
	rtt += (sample - rtt) / 8.0


func _land(delivered: bool) -> void:
	var flight: Array = _flights.pop_front()
	_window -= flight[SHARE]
	if flight[CARRIED]:
		settled.emit(flight[CARRIED], delivered)


func _count(got: int) -> void:
	var count := mini(got - acked, _lane.size())
	if count > 0:
		for index in count:
			backlog -= _lane[index].size()
		_lane = _lane.slice(count)
		acked += count
		_sent = maxi(_sent - count, 0)
