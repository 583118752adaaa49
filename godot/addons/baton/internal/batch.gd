## The packets of one frame for up to [constant PLACES] players, on their way into requests.
##
## The engine hands over a broadcast as one packet for each peer. Here an equal packet only adds a
## bit to the mask of the first, so it leaves once and the relay copies it.

const Binary := preload("binary.gd")
const Link := preload("link.gd")
const Stamps := preload("stamps.gd")

## The receivers that one request may name.
const PLACES := 32

## The bit of a tag by which the relay knows that a packet may be lost.
const LOSSY := 1

## An unreliable frame, with its header, fits one datagram.
const DATAGRAM_BYTES := 1050

## The player at each place; 0 where there is none.
var _ids: Array[int] = []
## A request up to the length of its payload.
var _head := PackedByteArray()
var _packets: Array[PackedByteArray] = []
var _tags := PackedInt32Array()
var _masks := PackedInt64Array()
var _stamps: Dictionary[int, PackedByteArray] = {}
## For a tag and bytes, the indexes of all such packets: the parts of a large one may be equal.
var _indexes: Dictionary[Array, Array] = {}
## The index of each place's last packet, and of the last reliable one.
var _lasts := PackedInt32Array()
var _last_reliable := -1


func _init() -> void:
	_lasts.resize(PLACES)
	_lasts.fill(-1)


## Gives a player a place; -1 if all are taken. Call it and [method vacate] right after a flush.
func seat(player: int) -> int:
	if 0 not in _ids and _ids.size() < PLACES:
		_ids.append(0)
	var place := _ids.find(0)
	if place >= 0:
		_ids[place] = player
		_write_head()
	return place


func vacate(place: int) -> void:
	_ids[place] = 0
	_write_head()


## [param stamp] is what [Stamps] has taken out of the bytes, if anything.
func add(place: int, tag: int, bytes: PackedByteArray, stamp := -1) -> void:
	# Joining an earlier packet must not put it ahead of another for the same player.
	var index := _lasts[place] + 1
	var count := _tags.size()
	if index == count or _tags[index] != tag or _packets[index] != bytes:
		var equal: Array = _indexes.get_or_add([tag, bytes], [])
		var found := equal.bsearch(index)
		if found == equal.size():
			equal.append(count)
		index = equal[found]
	if index < count:
		_masks[index] |= 1 << place
	else:
		_packets.append(bytes)
		_tags.append(tag)
		_masks.append(1 << place)
		if stamp >= 0:
			_stamps[index] = PackedByteArray()
		elif not tag & LOSSY:
			_last_reliable = index
	_lasts[place] = index
	if stamp >= 0:
		_stamps[index].append_array([place, stamp & 0xFF, stamp >> 8])


## Queues its requests, of about [param limit] bytes at most. What may be lost goes in the lane too
## if something reliable follows it, or that would overtake it.
func flush(link: Link, limit: int) -> void:
	if _tags.is_empty():
		return
	var in_lane := _last_reliable + 1 if link.lossy else _tags.size()
	var index := 0
	while index < _tags.size():
		var is_loose := index >= in_lane
		var end := _tags.size() if is_loose else in_lane
		var most := mini(limit, DATAGRAM_BYTES - _head.size()) if is_loose else limit
		var first := index
		var items := PackedByteArray()
		while index < end and (index == first or items.size() + _packets[index].size() <= most):
			var bytes := _packets[index]
			if index in _stamps:
				bytes = Stamps.joined(bytes, _stamps[index])
			Binary.write_integer(items, _masks[index])
			Binary.write_integer(items, _tags[index])
			Binary.write_bytes(items, bytes)
			index += 1
		var request := _head.duplicate()
		Binary.write_varint(request, 3 * (index - first))
		request.append_array(items)
		if is_loose:
			link.push_loose(request)
		else:
			link.push_after_loose(request)
	_packets.clear()
	_tags.clear()
	_masks.clear()
	_stamps.clear()
	_indexes.clear()
	_lasts.fill(-1)
	_last_reliable = -1


func _write_head() -> void:
	var to := []
	for place in _ids.size():
		# No id may come twice. An empty place is in no mask, so any small number can hold it.
		to.append(_ids[place] if _ids[place] else place + 1)
	_head = Binary.encode({"op": "packets", "to": to, "payload": []}).slice(0, -1)
