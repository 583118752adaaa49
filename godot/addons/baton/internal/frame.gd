## Collects the encoded contents of one frame to the room, and is then cleared for the next.

## The flags in a frame's first byte. The last three also name its sections.
const ACK := 1
const MISSED := 2
const GOT := 4
const EVENTS := 8
const LOOSE := 16
const UPDATES := 32

var size := 0
## For each entity with an update in it: the change count that the update carries.
var carried: Dictionary[int, int] = {}
## The flags of the sections that it has, and their bytes, each with the 0 that ends it.
var sections := 0
var body := PackedByteArray()


func clear() -> void:
	size = 0
	sections = 0
	body.clear()
	if carried:
		carried = {}


## Adds an item unless the frame would pass [param limit]. Anything fits an empty frame.
## Sections are filled in the order of their flags.
func add(section: int, item: PackedByteArray, limit: int) -> bool:
	if size > 0 and size + item.size() > limit:
		return false
	if sections & section:
		body.resize(body.size() - 1)
	sections |= section
	body.append_array(item)
	body.append(0)
	size += item.size()
	return true
