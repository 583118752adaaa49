extends "story.gd"
## The predictor under prediction.js, which the relay runs, with 150 ms of lag.

const Proxy := preload("proxy.gd")


class Runner:
	extends Node2D
	var predictor := BatonPredictor.new()

	func _move(input, delta):
		position.x = minf(position.x + input.move.x * 200.0 * delta, 100.0)


func runner_for(entity):
	var runner = Runner.new()
	runner.predictor.properties = ["position"]
	runner.predictor.entity = entity
	runner.add_child(runner.predictor)
	return keep(runner)


func test_prediction_under_rules():
	var proxy = keep(Proxy.new(url))
	proxy.lag = 150
	var ann = await join("Ann", {"url": proxy.url})
	var bo = await join("Bo")
	var ours = runner_for(ann.me)
	var theirs = runner_for(bo.players[0])
	await until("the rules take her input", func(): return ann._session.inputs.applied > 3)
	await physics_frame
	ours.predictor.input({"move": Vector2.RIGHT})
	await physics_frame
	check(ours.position.x > 2.0 and ann.me.state.x == 0.0, "she is ahead of the rules")
	var places = [ours.position.x]
	for tick in 10:
		await physics_frame
		check(ours.position.x > places[-1], "she moves in every frame, though the rules do not")
		places.append(ours.position.x)
	# On a loaded machine a stall may make the rules drop some of her input, so she may try again.
	var before = 0
	for attempt in 10:
		await until("both see her at the wall", func(): return theirs.position.x == 100.0)
		await until("the rules agree", func(): return ann.me.state.x == 100.0)
		if ours.predictor.corrections == before or attempt == 9:
			break
		ours.predictor.input({"move": Vector2.LEFT})
		await until("she has walked back", func(): return theirs.position.x < 50.0)
		before = ours.predictor.corrections
		ours.predictor.input({"move": Vector2.RIGHT})
	check(absf(ours.position.x - 100.0) < 0.3, "she is at the wall")
	same(ours.predictor.corrections, before)
	ann.send("shove")
	await until(
		"she is corrected", func(): return ours.position.distance_to(Vector2(100, 50)) < 0.01
	)
	check(ours.predictor.corrections > before, "it is counted")
