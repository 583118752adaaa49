## Carries the engine's packets as bytes, which the relay passes on unread. Times are in seconds.

## The connection to a peer cannot go on, or with 0 that to the relay.
signal failed(peer: int, error: BatonError)

## What the two ends say of the reliable packets, each with a count: how many have come; that the
## sender should go back; and from which one on they come again.
enum Notice { CONFIRM, ASK, AGAIN }

const Batch := preload("batch.gd")
const Route := preload("route.gd")
const Session := preload("session.gd")
const Stamps := preload("stamps.gd")

## A packet's tag is its channel times 8, plus these. The upper two bits mean one thing for a packet
## that may be lost, and another for a reliable one.
const LOSSY := Batch.LOSSY
const ORDERED := 2
const STAMPED := 4
const PART := 2
const CONTROL := 4

## By [enum MultiplayerPeer.TransferMode].
const MODE_TAGS: Array[int] = [LOSSY, LOSSY | ORDERED, 0]

## The largest packet, as with ENet. One larger than a request travels reliably, in parts.
const PACKET_BYTES := 16 << 20
const REQUEST_BYTES := 15_000

## What may wait, in both directions together. The engine ignores a refusal to send, so a reliable
## packet is either kept or ends a connection.
const WAITING_BYTES := 2 * PACKET_BYTES

## While this much waits for the relay, a packet that may be lost would only arrive late.
const STALE_BYTES := 256 << 10

const CONFIRM_INTERVAL := 1.0

## By the engine's peer id.
var routes: Dictionary[int, Route] = {}
## This guest's place among its host's receivers; -1 for a host.
var place := -1
## What has arrived, from index [member taken] on.
var packets: Array[PackedByteArray] = []
var senders := PackedInt32Array()
var tags := PackedInt32Array()
var taken := 0

var _session: Session
var _by_player: Dictionary[int, Route] = {}
var _batches: Array[Batch] = []
var _inbox_bytes := 0
## What each peer has sent since little was waiting, and what still waits from those dropped.
var _burdens: Dictionary[int, int] = {}
var _excused := 0
var _request_bytes := REQUEST_BYTES
var _takes_lossy := true
var _confirm_at := 0.0


## Starts on a new join.
func attach(session: Session) -> void:
	_session = session
	session.packets_received.connect(_on_packets)
	session.restarted.connect(_on_restarted)
	session.flushing.connect(_on_flushing)


func close() -> void:
	for peer: int in routes.keys():
		disconnect_peer(peer)
	_clear_inbox()


func connect_peer(player: BatonPlayer, peer: int) -> Route:
	flush()
	var route := Route.new()
	route.player = player
	route.peer = peer
	route.place = -1
	var index := 0
	while route.place < 0:
		if index == _batches.size():
			_batches.append(Batch.new())
		route.batch = _batches[index]
		route.place = route.batch.seat(player.id)
		index += 1
	routes[peer] = route
	_by_player[player.id] = route
	# The relay may have been given a small limit.
	_request_bytes = clampi(_session.outbox.largest() >> 1, 1, REQUEST_BYTES)
	return route


func disconnect_peer(peer: int) -> void:
	flush()
	var route := routes[peer]
	route.batch.vacate(route.place)
	routes.erase(peer)
	_by_player.erase(route.player.id)


## The engine's id for a player; 0 if it is not connected.
func peer_of(player: BatonPlayer) -> int:
	return _by_player[player.id].peer if player.id in _by_player else 0


## It may change [param bytes].
func send(route: Route, bytes: PackedByteArray, tag: int) -> void:
	if bytes.size() > _request_bytes:
		for start in range(0, bytes.size(), _request_bytes):
			var part := PART if start + _request_bytes < bytes.size() else 0
			send(route, bytes.slice(start, start + _request_bytes), tag & ~7 | part)
	elif not tag & LOSSY:
		route.keep(tag, bytes)
		route.batch.add(route.place, tag, bytes)
	elif _takes_lossy:
		var at := Stamps.find(bytes) if bytes[0] in Stamps.FIRST_BYTES and routes.size() > 1 else 0
		if at:
			var stamp := bytes.decode_u16(at)
			bytes.encode_u16(at, 0)
			route.batch.add(route.place, tag | STAMPED, bytes, stamp)
		else:
			route.batch.add(route.place, tag, bytes)


## Sends a message behind the packets before it, however many those are.
func say(to: BatonPlayer, name: String, payload: Variant) -> void:
	flush()
	_session.outbox.push({"op": "send", "name": name, "payload": payload, "options": {"to": to.id}})


## Hands the session what the engine has sent since the last call.
func flush() -> void:
	if is_instance_valid(_session):
		for batch in _batches:
			batch.flush(_session.link, _request_bytes)


## Call it every frame. A peer that is not heard again within [param patience] is given up.
func poll(now: float, patience: float) -> void:
	if now >= _confirm_at and _session.status == "live":
		_confirm_at = now + CONFIRM_INTERVAL
		for route: Route in routes.values():
			if now - route.broken_since > patience:
				_fail(route)
			elif route.broken_since < INF:
				_control(route, Notice.ASK, route.received)
			elif route.told < route.received:
				route.told = route.received
				_control(route, Notice.CONFIRM, route.received)


func has_packets_from(peer: int) -> bool:
	return senders.find(peer, taken) >= 0 if peer else taken < packets.size()


func take() -> PackedByteArray:
	if taken >= packets.size():
		return PackedByteArray()
	var packet := packets[taken]
	taken += 1
	if taken == packets.size():
		_clear_inbox()
	return packet


## A host passes on what its guests send each other. So when too much waits, the peer that has sent
## the most goes, and the game ends only if the load is its own. Passing on can multiply the bytes,
## so all that waits is put down to that peer, even if it has left.
func _on_flushing() -> void:
	flush()
	var waiting := _session.link.backlog + _inbox_bytes
	_takes_lossy = _session.status == "live" and _session.link.backlog < STALE_BYTES
	if waiting < STALE_BYTES:
		_burdens.clear()
		_excused = 0
	elif waiting <= WAITING_BYTES + _excused:
		_excused = mini(_excused, waiting)
	else:
		var heaviest := 0
		for peer in _burdens:
			if _burdens[peer] > _burdens.get(heaviest, WAITING_BYTES >> 4):
				heaviest = peer
		_excused = waiting
		if not has_packets_from(heaviest):
			_burdens.erase(heaviest)
		failed.emit(heaviest, BatonError.new("limit", "over 32 MiB of packets waited"))


func _clear_inbox() -> void:
	packets.clear()
	senders.clear()
	tags.clear()
	taken = 0
	_inbox_bytes = 0


## [param payload] has a tag and bytes for each packet. The relay vouches only for those types.
func _on_packets(from: int, payload: Array, is_newest: bool) -> void:
	var route: Route = _by_player.get(from)
	var before := _inbox_bytes
	for index in range(0, payload.size(), 2) if route else []:
		var tag := int(payload[index]) & 0x7FF
		var bytes: PackedByteArray = payload[index + 1]
		if not tag & LOSSY:
			bytes = _take_reliable(route, tag, bytes)
		elif not is_newest or route.broken_since < INF:
			continue
		elif tag & STAMPED and bytes:
			bytes = Stamps.restored(bytes, place)
		if bytes:
			packets.append(bytes)
			senders.append(route.peer)
			tags.append(tag)
			_inbox_bytes += Route.OVERHEAD_BYTES + bytes.size()
	if route:
		_burdens[route.peer] = _burdens.get(route.peer, 0) + _inbox_bytes - before


## Returns the engine's packet that this one completes, if any.
func _take_reliable(route: Route, tag: int, bytes: PackedByteArray) -> PackedByteArray:
	if tag & CONTROL:
		if bytes.size() == 8:
			_on_control(route, tag >> 3, bytes.decode_s64(0))
	elif route.repeats > 0:
		route.repeats -= 1
	elif route.broken_since == INF:
		route.received += 1
		if not tag & PART and route.parts.is_empty():
			return bytes
		if route.parts.size() <= PACKET_BYTES:
			route.parts.append_array(bytes)
		if not tag & PART:
			var whole := route.parts
			route.parts = PackedByteArray()
			return whole if whole.size() <= PACKET_BYTES else PackedByteArray()
	return PackedByteArray()


func _control(route: Route, what: Notice, count: int) -> void:
	route.batch.add(route.place, what << 3 | CONTROL, PackedInt64Array([count]).to_byte_array())


func _on_control(route: Route, what: int, count: int) -> void:
	if what != Notice.AGAIN:
		route.confirm(count)
		if what == Notice.ASK and route.resends > 0:
			route.resends -= 1
			_send_again(route)
	elif count < 0 or count > route.received:
		_fail(route)
	else:
		route.repeats = route.received - count
		route.broken_since = INF


func _send_again(route: Route) -> void:
	_control(route, Notice.AGAIN, route.first_kept)
	for index in route.kept.size():
		route.batch.add(route.place, route.kept_tags[index], route.kept[index])


## What is sent to a peer that has yet to come back is lost too, so each end both asks and answers.
func _on_restarted() -> void:
	for route: Route in routes.values():
		route.broken_since = Time.get_ticks_msec() / 1000.0
		route.repeats = 0
		route.resends = 3
		_control(route, Notice.ASK, route.received)
		_send_again(route)


func _fail(route: Route) -> void:
	route.broken_since = Time.get_ticks_msec() / 1000.0
	if routes.get(route.peer) == route:
		failed.emit(route.peer, BatonError.new("restart", "the relay lost recent packets"))
