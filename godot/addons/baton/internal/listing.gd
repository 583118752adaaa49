## Asks a relay for a list: its public rooms, or a leaderboard.

const Options := preload("options.gd")

## In seconds. A sleeping host can take this long to wake.
const PATIENCE := 30.0


static func fetch(parent: Node, page: String, path: String) -> Variant:
	if page.is_empty() or not parent.is_inside_tree():
		return BatonError.new("invalid", "the list needs a node in the tree and a WebSocket url")
	var request := HTTPRequest.new()
	request.timeout = PATIENCE
	parent.add_child(request, false, Node.INTERNAL_MODE_BACK)
	var list: Variant = null
	if request.request(page + path) == OK:
		var answer: Array = await request.request_completed
		var json := JSON.new()
		list = json.data if json.parse(answer[3].get_string_from_utf8()) == OK else null
	request.queue_free()
	if list is Dictionary and list.get("code") is String:
		return BatonError.new(list.code, str(list.get("message", "")))
	return list if list is Array else BatonError.new("unreachable", "no list at " + page + path)


static func rooms(parent: Node, page: String, options: Dictionary) -> Variant:
	var faults: Array[String] = []
	var asked := Options.read(options, Options.ROOMS, faults)
	if faults:
		return BatonError.new("invalid", faults[0])
	return await fetch(parent, page, "/rooms?game=" + str(asked.get("game", "")).uri_encode())


static func scores(parent: Node, page: String, board: String, options: Dictionary) -> Variant:
	var faults: Array[String] = []
	var asked := Options.read(options, Options.SCORES, faults)
	if faults:
		return BatonError.new("invalid", faults[0])
	var query := "limit=%d" % asked.get("limit", 10)
	for key: String in ["game", "around"]:
		if key in asked:
			query += "&%s=%s" % [key, asked[key].uri_encode()]
	return await fetch(parent, page, "/scores/%s?%s" % [board.uri_encode(), query])
