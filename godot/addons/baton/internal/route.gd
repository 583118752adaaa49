## The way to one peer, and the reliable packets that it has not confirmed.
##
## A session carries them across any cut, but a relay that is killed comes back from a checkpoint
## without them. Then each end sends what it has kept again, and the other skips what it has had.

const Batch := preload("batch.gd")

## What is kept for a peer that confirms nothing. A second of most games is far less.
const KEPT_BYTES := 2 << 20

## What a packet counts for besides its bytes.
const OVERHEAD_BYTES := 64

var player: BatonPlayer
## The engine's id for it.
var peer: int
var batch: Batch
var place: int

## How many reliable packets have come from it, and how many of those it has been told of.
var received := 0
var told := 0
## Packets that are coming again, and the parts so far of a large one.
var repeats := 0
var parts := PackedByteArray()
## Since when, in seconds, packets from it are ignored because some may be missing.
var broken_since := INF
## How many more times it may ask for the kept packets. Each time can cost megabytes.
var resends := 0

## The number of the first packet that is kept, and those packets.
var first_kept := 0
var kept: Array[PackedByteArray] = []
var kept_tags := PackedInt32Array()

var _kept_bytes := 0


func keep(tag: int, bytes: PackedByteArray) -> void:
	kept.append(bytes)
	kept_tags.append(tag)
	_kept_bytes += OVERHEAD_BYTES + bytes.size()
	if _kept_bytes > KEPT_BYTES:
		confirm(first_kept + maxi(kept.size() >> 2, 1))


## Forgets the packets before number [param count].
func confirm(count: int) -> void:
	var done := clampi(maxi(count, 0) - first_kept, 0, kept.size())
	for index in done:
		_kept_bytes -= OVERHEAD_BYTES + kept[index].size()
	kept = kept.slice(done)
	kept_tags = kept_tags.slice(done)
	first_kept += done
