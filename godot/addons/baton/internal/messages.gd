## Messages, and calls that wait for a reply.

const Binary := preload("binary.gd")
const Clock := preload("clock.gd")
const Options := preload("options.gd")
const Session := preload("session.gd")
const Values := preload("values.gd")

const OPEN_CALLS := 1024

## In seconds.
const CALL_TIMEOUT := 10.0

## Those that wait for an answer, by number.
var calls: Dictionary[int, Call] = {}

var _session: Session
var _last_call := 0


class Call:
	signal answered(answer: Variant)
	var deadline: float


func _init(session: Session) -> void:
	_session = session


## Listens to a room's or an entity's messages of one name, and returns what stops that.
static func listen(
	source: Signal, name: String, handler: Callable, authority_only: bool
) -> Callable:
	var filter := func(message: BatonMessage) -> void:
		if message.name == name and (message.authority or not authority_only):
			if handler.is_valid():
				handler.call(message.payload, message.from)
	return subscribe(source, filter)


## Connects a signal, and returns what disconnects it.
static func subscribe(source: Signal, handler: Callable) -> Callable:
	source.connect(handler)
	return func() -> void:
		if source.get_object() and source.is_connected(handler):
			source.disconnect(handler)


## Makes [param handler] answer the calls of one name, and returns what stops that.
static func register(handlers: Dictionary, name: String, handler: Callable) -> Callable:
	handlers[name] = handler
	return func() -> void:
		if handlers.get(name) == handler:
			handlers.erase(name)


func send(entity: BatonEntity, name: String, payload: Variant, given: Dictionary) -> bool:
	var operation := _compose(entity, name, payload, given, Options.SEND)
	if operation.is_empty():
		return false
	var bytes := Binary.encode(operation)
	if not _session.outbox.check_size(bytes, name):
		return false
	var options: Dictionary = operation.options
	if options.get("delivery", "reliable") != "reliable":
		if _session.status == "live":
			_session.link.push_loose(bytes)
	elif _session.outbox.is_backed_up():
		return false
	else:
		_commit_context(entity)
		_session.link.push(bytes)
	if Values.same(options.get("to"), "all"):
		var info := _session.roster.info
		var hosts: bool = info.mode == "none" and int(info.host) == _session.id
		var authority := entity.has_authority if entity and entity.id else hosts
		deliver(operation.merged(options).merged({"from": _session.id, "authority": authority}))
	return true


## Gives the answer, or a [BatonError].
func call_peer(entity: BatonEntity, name: String, payload: Variant, given: Dictionary) -> Variant:
	var operation := _compose(entity, name, payload, given, Options.CALL)
	if operation.is_empty():
		return _session.error
	var options: Dictionary = operation.options
	var timeout: float = options.get("timeout", CALL_TIMEOUT)
	options.erase("timeout")
	options.get_or_add("to", "owner" if entity else "host")
	_commit_context(entity)
	return await ask(operation, timeout)


## Sends a request that the room or a player answers.
func ask(operation: Dictionary, timeout: float) -> Variant:
	if calls.size() >= OPEN_CALLS:
		return BatonError.new("limit", "open calls are limited to %d" % OPEN_CALLS)
	_last_call += 1
	if not _session.outbox.request(operation.merged({"call": _last_call})):
		return _session.error
	var open := Call.new()
	open.deadline = Clock.local() + timeout * 1000.0
	calls[_last_call] = open
	return await open.answered


func answer(number: int, result: Variant) -> void:
	if number in calls:
		_session.events.tell(calls[number], &"answered", [result])
		calls.erase(number)


func expire(now: float) -> void:
	for number: int in calls.keys():
		if calls[number].deadline <= now:
			answer(number, BatonError.new("timeout", "no answer came in time"))


func fail_calls(error: BatonError) -> void:
	for number: int in calls.keys():
		answer(number, error)


func deliver(news: Dictionary) -> void:
	var message := BatonMessage.new()
	message.name = news.get("name", "")
	message.payload = news.get("payload")
	message.authority = news.get("authority", false)
	message.delivery = news.get("delivery", "reliable")
	message.channel = int(news.get("channel", 0))
	message.entity = _session.replica.entities.get(int(news.get("entity", -1)))
	var sender := int(news.get("from", 0))
	message.from = _session.roster.by_id.get(sender)
	if "entity" in news and not message.entity:
		# It crossed the despawn or the exit of its entity.
		_reply(news, null, BatonError.new("missing", "no such entity: %d" % news.entity))
	elif sender and not message.from and message.delivery != "reliable":
		# It overtook its sender's join, or came after its leave, and must not pass for the rules'.
		return
	else:
		if sender and not message.from:
			message.from = BatonPlayer.new(_session, sender)
		_session.events.run(_dispatch.bind(message, news))


func _dispatch(message: BatonMessage, news: Dictionary) -> void:
	var receiver: Object = _session.room
	if message.entity:
		receiver = message.entity
	if "call" not in news:
		receiver.message_received.emit(message)
		return
	var handler: Callable = receiver._handlers.get(message.name, Callable())
	var result: Variant = BatonError.new("missing", 'nobody handles "%s"' % message.name)
	if handler.is_valid():
		result = await handler.call(message.payload, message.from)
	if is_instance_valid(_session):
		_reply(news, message.entity, result)


func _reply(to: Dictionary, entity: BatonEntity, result: Variant) -> void:
	if "call" not in to or "from" not in to or _session.status == "closed":
		return
	var reply := {"op": "reply", "to": to.from, "call": to.call}
	if result is BatonError:
		var known: bool = result.code in BatonError._CLOSING + BatonError._OTHERS
		var code: String = result.code if known else "failed"
		reply["error"] = {"code": code, "message": result.message.left(1024)}
	else:
		var faults: Array[String] = []
		reply["payload"] = Values.plain(result, _session.limit("nesting"), faults)
		if not faults and Binary.encode(reply).size() > _session.outbox.largest():
			faults.append("it is too large")
		if faults:
			_reply(to, entity, BatonError.new("failed", "the answer: " + faults[0]))
			return
	_commit_context(entity)
	_session.outbox.push(reply)


## The request for a message; empty if it was refused.
func _compose(
	entity: BatonEntity, name: String, payload: Variant, given: Dictionary, known: Dictionary
) -> Dictionary:
	if not _session.check_open() or (entity and not _session.commands.check_known(entity)):
		return {}
	var faults: Array[String] = []
	var options := Options.read(given, known, faults)
	var operation := {"op": "send", "name": name, "options": options}
	operation["payload"] = Values.plain(payload, _session.limit("nesting"), faults)
	if entity:
		options["entity"] = entity.id
	elif Values.same(options.get("to"), "owner"):
		faults.append('only a message on an entity can go to "owner"')
	return _session.inputs.with_seen(operation) if _session.check_faults(faults, name) else {}


## A message is seen with its entity and its sender's avatar at least as new as when it was sent.
func _commit_context(entity: BatonEntity) -> void:
	_session.outbox.commit(entity)
	_session.outbox.commit(_session.replica.entities.get(_session.id))
