extends "story.gd"
## Plays under rules.js, which the relay runs.


func test_rules():
	var rooms = await pair()
	var ann = rooms[0]
	var copy = rooms[1].players[0]
	same([ann.mode, ann.host, ann.me.role], ["dedicated", null, "autonomous"])
	refused(ann.me.set_fields({"x": 999}), "authority", "the rules have")
	refused(ann.spawn("coin"), "authority", "only the rules")
	ann.me.set_fields({"aim": 2})
	ann.input({"dx": 1})
	ann.input({"jump": true}, true)
	await until("both draw her moving", func(): return ann.me.view.x > 50 and copy.view.x > 50)
	ann.input({"dx": 0})
	await until("both draw her at rest", func(): return copy.view == ann.me.state)
	same([copy.state.jumps, copy.state.aim, copy.state.size()], [1.0, 2.0, 4])
	var heard = record(ann.message_received)
	var saved = record(ann.saved_changed)
	ann.send("hello")
	await until("the rules answer", func(): return heard)
	same([heard[0].payload, heard[0].from, heard[0].authority], ["Ann", null, true])
	await until("her saved data changes", func(): return ann.me.saved.gold == 4 and saved)
	same([copy.saved, ann.entities, saved], [{}, [], ["gold"]])
