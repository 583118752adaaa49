## Lets a [MultiplayerSynchronizer]'s packets be sent once for all guests.
##
## They are equal but for a 16-bit stamp, which the engine counts for each peer apart. So the stamp
## is zeroed, and the packet is followed by each receiver's place and stamp, and then their number.
## Any packet comes out as it went in: knowing the engine's format only decides what is saved.

## The first byte of such a packet, and of one that the host passes on behind a six-byte header.
const SYNC := 6
const SYSTEM := 7
const SYSTEM_BYTES := 6
const FIRST_BYTES: PackedByteArray = [SYNC, SYSTEM]


## Where the stamp is; 0 if this is no such packet.
static func find(packet: PackedByteArray) -> int:
	var start := SYSTEM_BYTES if packet[0] == SYSTEM else 0
	return start + 1 if packet.size() > start + 3 and packet[start] == SYNC else 0


static func joined(packet: PackedByteArray, stamps: PackedByteArray) -> PackedByteArray:
	var both := packet + stamps
	both.append(roundi(stamps.size() / 3.0))
	return both


## The packet as it was for [param place]; empty if [param both] is malformed.
static func restored(both: PackedByteArray, place: int) -> PackedByteArray:
	var size := both.size() - 1 - 3 * both[-1]
	var packet := both.slice(0, maxi(size, 0))
	var at := find(packet) if packet else 0
	for entry in range(size, both.size() - 1, 3) if at else []:
		if both[entry] == place:
			packet.encode_u16(at, both.decode_u16(entry + 1))
			return packet
	return PackedByteArray()
