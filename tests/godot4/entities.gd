extends "story.gd"
## Players, entities, authority and shared state.


func test_players_come_and_go():
	var ann = await join("  Ann ")
	var joined = record(ann.player_joined)
	var reasons = []
	ann.player_left.connect(func(player, reason): reasons.append([player.name, reason.code]))
	ann.me.set_fields({"x": 1, "hat": "red"})
	var bo = await join("Bo")
	await until("Bo sees the hat", func(): return bo.players[0].view == {"x": 1.0, "hat": "red"})
	same(bo.players.map(func(p): return [p.name, p.slot]), [["Ann", 1], ["Bo", 2]])
	same([bo.host.id, bo.leader.id, bo.mode], [ann.me.id, ann.me.id, "none"])
	same([bo.me.role, bo.players[0].role], ["authority", "simulated"])
	await until("round trips are known", func(): return bo.players[0].rtt > 0)
	check(bo.stats.bytes_in > 0 and absf(bo.time - ann.time) < 1.0, "the clocks agree")
	var closed = record(bo.closed)
	bo.leave()
	same(await bo.join(ann.room_name, {"name": "Cy"}), null)
	same(closed[0].code, "left")
	bo.queue_free()
	await until("both are gone", func(): return reasons.size() == 2)
	same(reasons, [["Bo", "left"], ["Cy", "left"]])
	same(joined.map(func(player): return player.name), ["Ann", "Bo", "Cy"])


func test_late_handlers_hear_of_everything_once():
	var ann = await join("Ann")
	var door = ann.spawn("door", {"open": false})
	door.set_fields({"open": true})
	var bo = await join("Bo")
	var early = []
	bo.on_spawn(early.append)
	await until("Bo sees it open", func(): return early and early[0].state.open)
	var late = []
	var stop = bo.on_spawn(func(entity): late.append(entity))
	bo.on_join(late.append)
	stop.call()
	ann.spawn("key")
	await until("Bo sees the key", func(): return early.size() == 2)
	same(late.map(func(entity): return entity.kind), ["door", "player", "player"])


func test_everyone_lists_the_entities_in_one_order():
	var rooms = await pair()
	for room in [rooms[1], rooms[0], rooms[1]]:
		room.spawn("box")
	await until(
		"both see all", func(): return rooms.all(func(one): return one.entities.size() == 3)
	)
	var ids = func(room): return room.entities.map(func(entity): return entity.id)
	same(ids.call(rooms[0]), ids.call(rooms[1]))


func test_changes_removals_and_the_last_values():
	var rooms = await pair()
	var box = rooms[0].spawn("box", {"items": [1], "lid": true})
	await until("Bo sees it", func(): return seen(rooms[1], box))
	var copy = seen(rooms[1], box)
	var changes = []
	copy.on_change("items", func(value, old): changes.append([value, old]))
	box.state.items.append(2)
	box.set_fields({"items": box.state.items})
	box.remove(["lid"])
	await until("the lid is gone", func(): return copy.state == {"items": [1.0, 2.0]} and changes)
	same(changes, [[[1.0, 2.0], [1.0]]])
	var gone = record(rooms[1].despawned)
	box.add("dents", 3)
	box.despawn()
	await until("it is despawned", func(): return gone)
	same([gone[0].state.dents, gone[0].in_view, rooms[1].entities.size()], [3.0, false, 0])
	refused(box.set_fields({"x": 1}), "missing", "no such entity")


func test_authority_is_handed_over_with_the_last_write():
	var rooms = await pair()
	var cart = rooms[0].spawn("cart", {"x": 0})
	var wheel = rooms[0].spawn("wheel", {}, {"parent": cart})
	await until("Bo sees both", func(): return seen(rooms[1], wheel))
	var copy = seen(rooms[1], cart)
	refused(copy.set_fields({"x": 9}), "authority", '"Ann"')
	var changes = record(copy.owner_changed)
	cart.set_fields({"x": 1})
	cart.give_to(rooms[0].players[1])
	refused(cart.set_fields({"x": 2}), "authority", '"Bo"')
	await until("Bo has both", func(): return seen(rooms[1], wheel).has_authority and changes)
	same([copy.state.x, seen(rooms[1], wheel).parent], [1.0, copy])
	copy.set_fields({"x": 3})
	seen(rooms[1], wheel).set_parent(rooms[1].players[0])
	await until("Ann draws Bo's write", func(): return cart.view.x == 3 and wheel.has_authority)


func test_one_ball_one_winner_and_an_heir():
	var rooms = await pair()
	rooms.append(await join("Cy"))
	var options = {"key": "the bäll", "claimable": true}
	var balls = rooms.map(func(room): return room.spawn("ball", {"by": room.me.name}, options))
	await until("the room picks", func(): return balls.all(func(ball): return ball.owner))
	same(balls.map(func(ball): return ball.state.by).count(balls[0].owner.name), 3)
	var won = []
	for ball in balls.filter(func(ball): return not ball.is_local):
		(func(): won.append(await ball.claim())).call()
	await until("both are answered", func(): return won.size() == 2)
	same(won.count(true), 1)
	await until(
		"all agree", func(): return balls.all(func(b): return b._epoch() == balls[0]._epoch())
	)
	check(await balls[2].claim(), "Cy takes it")
	rooms[2].leave()
	await until(
		"the host inherits", func(): return balls[0].is_local and rooms[0].players.size() < 3
	)


func test_shared_sums_lose_nothing():
	var rooms = await pair()
	for step in 20:
		for room in rooms:
			room.shared.add("score", 1)
			room.shared.set_fields({room.me.name: step, "spare": 1})
			room.shared.remove(["spare"])
		await process_frame
	var wanted = {"score": 40.0, "Ann": 19.0, "Bo": 19.0}
	await until("both agree", func(): return rooms.all(func(r): return r.shared.state == wanted))


func test_relevancy_and_pausing():
	var rooms = await pair()
	var entered = record(rooms[1].entered)
	var exited = record(rooms[1].exited)
	var trap = rooms[0].spawn("trap", {"armed": true}, {"relevancy": "Hidden"})
	trap.set_relevancy({"players": [rooms[0].players[1]]})
	await until("it enters", func(): return entered.any(func(one): return one.kind == "trap"))
	trap.set_replicated(false)
	trap.set_fields({"armed": false})
	rooms[0].me.set_fields({"later": true})
	await until("a later write arrives", func(): return "later" in rooms[1].players[0].state)
	same(seen(rooms[1], trap).state.armed, true)
	trap.set_replicated(true)
	await until("the held write arrives", func(): return not seen(rooms[1], trap).state.armed)
	trap.set_relevancy("owner")
	await until("it exits", func(): return exited)
	same([exited[0].id, rooms[1].entities.size()], [trap.id, 0])


func test_the_owner_rounds_as_the_room_does():
	var fields = {
		"x": {"min": 0, "max": 100, "step": 0.1},
		"aim": {"min": 0, "max": 360, "step": 0.5, "blend": "angle", "period": 360},
		"size": {"step": 0.25},
		"seed": {"initial": true},
	}
	var rooms = await pair({"fields": {"player": fields}})
	rooms[0].me.set_fields({"x": 0.31, "aim": -10.2, "size": Vector2(1.1, 2.2), "seed": 1})
	var wanted = {"x": 0.3, "aim": 350.0, "size": {"x": 1.0, "y": 2.25}, "seed": 1.0}
	same(rooms[0].me.state, wanted)
	await until("Bo agrees", func(): return rooms[1].players[0].state == wanted)
	rooms[0].me.set_fields({"seed": 2})
	await until("the room corrects it", func(): return errors and rooms[0].me.state == wanted)
	refused(false, "invalid", "initial-only")


func test_an_absence_is_not_replayed():
	var rooms = await pair()
	var places = []
	var heard = record(rooms[1].message_received)
	rooms[1].players[0].on_change("x", func(x, _old): places.append(x))
	rooms[0]._session.connection.transport.close(4100)
	for step in 100:
		rooms[0].me.set_fields({"x": step})
		if step % 40 == 0:
			rooms[0].send("note", step)
	await until("the notes arrive", func(): return heard.size() == 3)
	same([heard.map(func(message): return message.payload), places], [[0.0, 40.0, 80.0], [99.0]])


func test_a_large_room_arrives_whole():
	var ann = await join("Ann")
	var text = 'é"\\😀'.repeat(15_000)
	ann.me.set_fields({"a": text, "b": text})
	for index in 1000:
		ann.spawn("rock", {"x": index})
	await until("the room has it all", func(): return ann.stats.queued_bytes == 0)
	ann.handle("ping", func(_payload, _from): return true)
	same(await ann.call_peer("ping", null, {"timeout": 40}), true)
	var bo = await join("Bo")
	same(bo.entities.size(), 1000)
	check(bo.players[0].state == {"a": text, "b": text}, "the large fields are whole")


func test_a_guest_is_known_by_its_secret():
	var secret = Crypto.new().generate_random_bytes(16).hex_encode()
	var ann = await join("Ann", {guest = secret})
	var identity = "guest:" + ("guest:" + secret).sha256_text().left(32)
	same(ann.me.identity, identity)
	var stranger = (await join("Bo")).me.identity
	check(stranger.begins_with("guest:") and stranger != identity, stranger)
	same((await join("Cy", {guest = false})).me.identity, "")
	var again = await join("Ann", {guest = secret})
	same([again.me.id, again.resumed, ann.resumed], [ann.me.id, true, false])
	check((await join("Ann", {guest = secret, resume = false})).me.id != ann.me.id, "a new seat")


func test_lists_that_both_edit_lose_nothing_and_travel_in_parts():
	var rooms = await pair()
	var ann = rooms[0]
	var bo = rooms[1]
	var start = range(3000).map(func(n): return float(n))
	ann.shared.set_fields({list = start})
	ann.me.set_fields({bag = {rope = 1, lamp = 2}, trail = start})
	await until("Bo has the lists", func(): return "trail" in seen(bo, ann.me).state)
	await until("both have the shared one", func(): return "list" in bo.shared.state)
	await pause(0.6)
	var before = bo.stats.bytes_in + bo.stats.bytes_out
	for n in 5:
		ann.shared.push("list", ["ann"])
		bo.shared.push("list", ["bo"])
	same(bo.shared.state.list.back(), "bo")
	ann.shared.patch("list", {1: Vector2(1, 2)}, [0.0])
	ann.me.patch("bag", {key = 3}, ["rope"])
	ann.me.push("trail", [true])
	await until("all is in", func(): return bo.shared.state.list.size() == 3009)
	await until("both agree", func(): return ann.shared.state == bo.shared.state)
	await until("Bo sees Ann's", func(): return seen(bo, ann.me).state == ann.me.state)
	same(bo.shared.state.list.slice(0, 2), [{"x": 1.0, "y": 2.0}, 2.0])
	same(bo.shared.state.list.slice(2999).count("bo"), 5)
	same(seen(bo, ann.me).state.bag, {"lamp": 2.0, "key": 3.0})
	same(seen(bo, ann.me).state.trail, start + [true])
	check(bo.stats.bytes_in + bo.stats.bytes_out - before < 10_000, "no list went whole")
	refused(ann.me.push("bag", [1]), "invalid", "only a list")
	refused(ann.me.patch("trail", {9999: 1}), "invalid", "no place")
	refused(seen(bo, ann.me).push("trail", [1]), "authority", "write")
