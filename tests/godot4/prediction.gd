extends "story.gd"
## The predictor under peer 1, with 150 ms of lag. Each player has a world with a floor and a wall.

const Proxy := preload("proxy.gd")

const SPEED := 6.0

var worlds := []


class Walker:
	extends CharacterBody3D
	var steps := 0
	var predictor := BatonPredictor.new()

	func _move(input, delta):
		steps += 0 if predictor.replaying else 1
		velocity = Vector3(input.move.x * SPEED, velocity.y - 30.0 * delta, input.move.y * SPEED)
		if input.jump and is_on_floor():
			velocity.y = 6.0
		move_and_slide()


func with_shape(body, shape, place):
	var collider = CollisionShape3D.new()
	collider.shape = shape
	body.add_child(collider)
	body.position = place
	return body


func world_of(peer):
	var world = SubViewport.new()
	world.own_world_3d = true
	keep(world)
	set_multiplayer(SceneMultiplayer.new(), world.get_path())
	world.multiplayer.multiplayer_peer = peer
	for part in [
		[Vector3(400, 1, 400), Vector3(0, -0.5, 0)], [Vector3(1, 9, 400), Vector3(2.5, 0, 0)]
	]:
		var box = BoxShape3D.new()
		box.size = part[0]
		world.add_child(with_shape(StaticBody3D.new(), box, part[1]))
	worlds.append(world)
	return world


## Ann's body as the host, Ann and Bo have it.
func bodies():
	var proxy = keep(Proxy.new(url))
	proxy.lag = 150
	var ann = BatonMultiplayerPeer.join(proxy.url, _test)
	var peers = [BatonMultiplayerPeer.host(url, _test), ann, BatonMultiplayerPeer.join(url, _test)]
	var found = []
	for peer in peers:
		var walker = with_shape(Walker.new(), CapsuleShape3D.new(), Vector3(0, 1.2, 0))
		walker.name = str(ann.get_unique_id())
		walker.predictor.name = "Predictor"
		walker.add_child(walker.predictor)
		world_of(peer).add_child(walker)
		found.append(walker)
	await until("Ann plays", func(): return found[0].predictor._steps.applied > 20)
	await agree(found)
	return found


func agree(walkers):
	var is_near = func(one): return one.position.distance_to(walkers[0].position) < 0.02
	await until("all agree", func(): return walkers.all(is_near) and walkers[0].is_on_floor())


func ticks(count):
	for tick in count:
		await physics_frame


## Godot has no setter for `is_on_floor`, and a replay must not start with the wrong one.
func test_a_body_is_put_back_on_the_floor_and_in_the_air():
	var ground = keep(StaticBody2D.new())
	var flat = keep(CharacterBody2D.new())
	for part in [[ground, WorldBoundaryShape2D.new()], [flat, CircleShape2D.new()]]:
		part[0].add_child(CollisionShape2D.new())
		part[0].get_child(0).shape = part[1]
	flat.position.y = -10.5
	keep(with_shape(StaticBody3D.new(), WorldBoundaryShape3D.new(), Vector3.ZERO))
	var solid = keep(with_shape(CharacterBody3D.new(), SphereShape3D.new(), Vector3(0, 0.55, 0)))
	await ticks(2)
	for node in [flat, solid]:
		var body = BatonPredictor._Body.new(node, ["position", "velocity"])
		var in_air = body.read()
		node.velocity = node.up_direction * -100.0
		node.move_and_slide()
		var landed = body.read()
		check(node.is_on_floor(), "it has landed")
		for wanted in [[in_air, false], [landed, true]]:
			body.write(wanted[0], wanted[1])
			same([body.read(), node.is_on_floor()], wanted)


## Two worlds' physics differ by a hair, so one may land a step later and still end up the same.
func test_a_difference_that_the_replay_leaves_behind_is_no_correction():
	var node = keep(CharacterBody2D.new())
	var move = func(_input, _delta):
		node.velocity = Vector2.RIGHT
		node.position += node.velocity
	var body = BatonPredictor._Body.new(node, ["position", "velocity"])
	var forecast = BatonPredictor._Forecast.new(body, move)
	for number in range(1, 4):
		forecast.step(number, {}, 1.0)
	same(forecast.correct(1, [Vector2(1, 0), Vector2.DOWN], false, 0.01, 1.0), -1.0)
	same(forecast.correct(2, [Vector2(7, 0), Vector2.RIGHT], false, 0.01, 1.0), 5.0)
	same(forecast.correct(3, [Vector2(8, 0), Vector2.DOWN], false, 0.01, 1.0), 0.0)
	same(body.read(), [Vector2(8, 0), Vector2.DOWN])


func test_prediction():
	var walkers = await bodies()
	await answers_at_once_and_meets_the_wall(walkers[0], walkers[1])
	await agree(walkers)
	await follows_a_shove_in_the_air(walkers)
	await gains_nothing_by_cheating(walkers)
	for world in worlds:
		world.multiplayer.multiplayer_peer = null
		set_multiplayer(null, world.get_path())


func answers_at_once_and_meets_the_wall(truth, ann):
	var off_by = func(): return truth.steps - truth.predictor._steps.applied
	# On a loaded machine the link may stall for so long that the host rightly goes on alone. It may
	# then drop as many commands as it took steps without one, so every tick is looked at.
	var offsets = {}
	var note = func(): offsets[off_by.call()] = true
	for attempt in 10:
		await ticks(40)
		var corrections = ann.predictor.corrections
		offsets.clear()
		note.call()
		physics_frame.connect(note)
		await physics_frame
		var start = ann.position
		ann.predictor.input({"move": Vector2(0.8, 0.6)})
		await physics_frame
		check(ann.position.z - start.z > 0.05 and truth.position.z < start.z + 0.02, "she is ahead")
		await ticks(30)
		ann.predictor.input({"jump": true}, true)
		await ticks(10)
		check(ann.position.y > 1.3 and ann.is_on_wall(), "she jumps along the wall")
		await ticks(25)
		ann.predictor.input({})
		var last = ann.predictor._forecast.last
		await until(
			"all is confirmed", func(): return ann.predictor._forecast._steps[0].number > last
		)
		physics_frame.disconnect(note)
		note.call()
		if offsets.size() == 1:
			same(ann.predictor.corrections, corrections)
			check(absf(truth.position.x - 1.5) < 0.02, "the wall has stopped her")
			return
	check(false, "one walk had no stall")


func follows_a_shove_in_the_air(walkers):
	var distances = record(walkers[1].predictor.corrected)
	walkers[0].position += Vector3(-5, 0, 0)
	walkers[1].predictor.input({"jump": true}, true)
	await until("she is corrected", func(): return distances.any(func(far): return far > 4.9))
	check(walkers[1].position.x > -3.0, "the correction is eased")
	await agree(walkers)
	check(absf(walkers[1].position.x + 3.5) < 0.05, "she is where she was shoved")


func gains_nothing_by_cheating(walkers):
	var truth = walkers[0]
	var ann = walkers[1].predictor
	var junk = [[Vector2(NAN, 0), "yes"], [Vector2(1e30, 1e30)], "text", [null, null, null], {}]
	ann.set_physics_process(false)
	var number = ann._forecast.last
	var is_at_rest = func(): return truth.predictor._steps.applied == number and truth.is_on_floor()
	await until("her honest commands are all taken", is_at_rest)
	var start = truth.position
	for command in junk:
		number += 1
		ann._take_commands.rpc_id(1, number, [1, command, "many", command])
		ann._take_commands.rpc_id(1, "soon", command)
	# Bo gives orders to Ann's body, and tells her where she is.
	walkers[2].predictor._take_commands.rpc_id(1, number + 9, [9, [Vector2.LEFT, false]])
	walkers[2].predictor._take_word.rpc_id(int(str(truth.name)), 1e12, 0, 0, true, [])
	await until("the junk is taken", func(): return truth.predictor._steps.applied == number)
	# A step moves her by 0.1, and the floor's margin by a hundredth of that.
	var moved = truth.position.distance_to(start)
	check(moved < 0.01 and ann._stamp < 1e12, "none of it has moved her: %f" % moved)

	var first_tick = Engine.get_physics_frames()
	for tick in 90:
		number += 10
		ann._take_commands.rpc_id(1, number, [10, [Vector2(0, 100), false]])
		await physics_frame
	await until("she has moved", func(): return truth.position.z > start.z + 3)
	var allowed = SPEED * (Engine.get_physics_frames() - first_tick + 31) / 60.0
	check(truth.position.z - start.z <= allowed, "ten times the input is no faster")

	ann._take_commands.rpc_id(1, number + 1, [1, [Vector2.ZERO, true]])
	await until("she jumps", func(): return not truth.is_on_floor())
	await until("silence does not keep her in the air", truth.is_on_floor)
