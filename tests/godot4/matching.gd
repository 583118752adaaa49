extends "story.gd"
## Finds matches on a relay with the game "go". The second argument is its ENet address.


## Starts a search, whose outcome lands in the room's meta as "answer".
func search(options):
	var room = new_room()
	var run = func():
		var answer = await room.find_match(_test, options.merged({"game": "go", "players": 2}))
		room.set_meta("answer", answer.code if answer else "matched")
	run.call()
	return room


func answer_of(room):
	await until("the search ends", func(): return room.has_meta("answer"))
	return room.get_meta("answer")


func test_a_party_is_one_team():
	var lobby = await pair({"game": "go"})
	same((await lobby[0].list_rooms({"game": "go"})).size(), 1)
	same(await lobby[0].list_rooms(), [])
	same((await lobby[0].scores("best", {"game": "chess"})).code, "missing")
	var doubles = {"players": 4, "teams": ["red", "blue"]}
	var ann = search(doubles.merged({"party": lobby[0]}))
	var cy = search(doubles.merged({"url": arguments[1]}))
	var di = search(doubles)
	var reports = record(ann.waiting)
	await until("three wait", func(): return reports and reports[-1].waiting == 3)
	same([reports[-1].missing, ann.status], [1, "joining"])
	var bo = search(doubles.merged({"party": lobby[1]}))
	for room in [ann, bo, cy, di]:
		same(await answer_of(room), "matched")
	await until("all are there", func(): return ann.players.size() == 4)
	same([ann.me.name, ann.me.identity, ann.queue], ["Ann", lobby[0].me.identity, _test])
	same([bo.me.team, di.me.team, cy.room_name], [ann.me.team, cy.me.team, ann.room_name])
	check(ann.me.team != cy.me.team and lobby[0].status == "live", "two teams, and the lobby stays")


func test_a_match_that_is_called_off_goes_unnoticed():
	var ghost = search({})
	var reports = record(ghost.waiting)
	await until("the ghost waits", func(): return reports)
	ghost.set_process(false)
	var ann = search({})
	var failures = record(ann.join_failed)
	var connection = ann._session.connection
	await until("her join is held", func(): return connection.stage == connection.Stage.GREETING)
	ghost.leave()
	ghost.set_process(true)
	same(await answer_of(ghost), "left")
	var bo = search({})
	same([await answer_of(ann), await answer_of(bo)], ["matched", "matched"])
	same([ann.room_name, failures], [bo.room_name, []])


func test_refusals():
	same(await answer_of(search({"players": 3, "teams": 2})), "invalid")
	same(await answer_of(search({"player": 2})), "invalid")
	same(await answer_of(search({"game": "chess"})), "missing")
	same(await answer_of(search({"party": new_room()})), "invalid")
