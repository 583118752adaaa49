## Checks the options that games pass as dictionaries. The relay answers a malformed request by
## closing the connection, so a slip must be caught here, where it can be named.

const Values := preload("values.gd")

const TEXT := [TYPE_STRING, TYPE_STRING_NAME]
const LABEL := [TYPE_STRING, TYPE_STRING_NAME, TYPE_INT]
const NUMBER := [TYPE_FLOAT, TYPE_INT]
const RELEVANCY := ["always", "owner", "parent", "hidden", "team", TYPE_DICTIONARY]

## For each option: the types and the words that it takes. With none listed, it takes any value.
const JOIN := {
	"url": TEXT,
	"tls": [TYPE_OBJECT],
	"game": TEXT,
	"name": TEXT,
	"version": LABEL,
	"scene": LABEL,
	"password": LABEL,
	"token": TEXT,
	"guest": [TYPE_STRING, TYPE_STRING_NAME, TYPE_BOOL],
	"resume": [TYPE_BOOL],
	"data": [],
	"max_players": NUMBER,
	"min_players": NUMBER,
	"budget": NUMBER,
	"create": [TYPE_BOOL],
	"open": [TYPE_BOOL],
	"private": [TYPE_BOOL],
	"persist": [TYPE_BOOL],
	"spectate": [TYPE_BOOL],
	"passive": [TYPE_BOOL],
	"settings": [TYPE_DICTIONARY],
	"fields": [TYPE_DICTIONARY],
	"relevancy": RELEVANCY,
}
const SPAWN := {
	"key": TEXT,
	"parent": [TYPE_OBJECT],
	"claimable": [TYPE_BOOL],
	"orphan": ["despawn", "host"],
	"relevancy": RELEVANCY,
	"priority": NUMBER,
	"rate": NUMBER,
}
const SEND := {
	"to": ["others", "all", "host", "owner", TYPE_OBJECT],
	"delivery": ["reliable", "unreliable", "sequenced"],
	"channel": NUMBER,
}
const ROOMS := {"game": TEXT}
const SCORES := {"game": TEXT, "limit": NUMBER, "around": TEXT}
const CALL := {"to": ["host", "owner", TYPE_OBJECT], "timeout": NUMBER}

## More than any option needs; a room's own limit applies to the settings inside.
const LEVELS := 34


## The options in the wire's form: plain values under camelCase keys, with ids for entities.
static func read(options: Dictionary, known: Dictionary, faults: Array[String]) -> Dictionary:
	var result := {}
	for given: Variant in options:
		var key := str(given).to_snake_case()
		var value: Variant = options[given]
		if key not in known:
			faults.append('unknown option "%s": there are %s' % [given, ", ".join(known.keys())])
		elif typeof(value) != TYPE_NIL:
			var own: Array[String] = []
			result[key.to_camel_case()] = _read_one(key, value, known[key], own)
			if own:
				faults.append("%s: %s" % [key, own[0]])
	return result


static func _read_one(key: String, value: Variant, takes: Array, faults: Array[String]) -> Variant:
	var type := typeof(value)
	var word := str(value).strip_edges().to_lower() if type in TEXT else ""
	if word and word in takes:
		return word
	if takes and type not in takes:
		var names := PackedStringArray()
		for taken: Variant in takes:
			names.append('"%s"' % taken if taken is String else type_string(taken))
		faults.append("expected " + " or ".join(names).replace("Object", _object_name(key)))
	elif key == "tls" and value is TLSOptions:
		return value
	elif type == TYPE_OBJECT and takes:
		if key != "tls" and is_instance_valid(value) and value is BatonEntity:
			return value.id
		faults.append("expected a " + _object_name(key))
	elif key == "relevancy":
		return _relevancy(value, faults)
	elif key == "channel" and (value < 0 or value > 255 or value != int(value)):
		faults.append("expected a whole number from 0 to 255")
	return Values.plain(value, LEVELS, faults)


static func _object_name(key: String) -> String:
	return {"tls": "TLSOptions", "to": "BatonPlayer"}.get(key, "BatonEntity")


static func _relevancy(rule: Dictionary, faults: Array[String]) -> Variant:
	if typeof(rule.get("distance")) in NUMBER:
		return Values.plain({"distance": rule.distance}, 1, faults)
	if typeof(rule.get("team")) in LABEL:
		return {"team": str(rule.team)}
	var players: Variant = rule.get("players")
	if players is Array and players.all(func(one: Variant) -> bool: return one is BatonPlayer):
		var ids := []
		for player: BatonPlayer in players:
			ids.append(player.id)
		return {"players": ids}
	faults.append("expected {distance = number}, {team = name} or {players = [BatonPlayer]}")
	return null
