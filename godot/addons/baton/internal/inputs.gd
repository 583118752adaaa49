## Numbered input commands for a room's rules, one for each tick.

const Binary := preload("binary.gd")
const Session := preload("session.gd")
const Values := preload("values.gd")

## Ticks that are more milliseconds late than this were missed in a stall, and are skipped.
const CATCH_UP := 250.0

## A held command and a tap travel together, and the room takes 1,024 bytes.
const COMMAND_BYTES := 512

## The number of the last command sent.
var sent := 0
## The number of the last command that the avatar's state includes.
var applied := 0

var _session: Session
var _held := {}
var _once := {}
var _tick_at := INF


func _init(session: Session) -> void:
	_session = session


func input(command: Dictionary, once: bool) -> bool:
	if not _session.check_seat():
		return false
	if _session.roster.info.mode == "none":
		return _session.refuse("invalid", "input needs rules, and this room has none")
	var faults: Array[String] = []
	var plain: Dictionary = Values.plain(command, _session.limit("nesting"), faults)
	if once:
		plain.merge(_once)
	if not faults and Binary.encode(plain).size() > COMMAND_BYTES:
		faults.append("a command is limited to %d bytes" % COMMAND_BYTES)
	if not _session.check_faults(faults, "input"):
		return false
	if once:
		_once = plain
	else:
		_held = plain
	if _tick_at == INF:
		_tick_at = -INF
	return true


func can_send() -> bool:
	return (
		_session.status == "live"
		and not _session.is_leaving()
		and not _session.outbox.is_backed_up()
	)


## Sends the plain command of one tick, and returns its number.
func send(command: Dictionary) -> int:
	sent += 1
	_session.outbox.push(with_seen({"op": "input", "seq": sent, "command": command}))
	return sent


func tick(now: float) -> void:
	if _tick_at == INF or not can_send():
		return
	if now - _tick_at > CATCH_UP:
		_tick_at = now
	while _tick_at <= now:
		_tick_at += 1000.0 / maxf(_session.roster.info.hz, 1.0)
		send(_once.merged(_held))
		_once = {}


## Adds the room time at which this client draws what the rules move, for their lag compensation.
func with_seen(operation: Dictionary) -> Dictionary:
	var timelines := _session.replica.timelines
	if _session.roster.info.mode != "none" and 0 in timelines and timelines[0].render_time > 0.0:
		operation["seen"] = roundf(timelines[0].render_time)
	return operation
