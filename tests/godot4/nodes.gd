extends "story.gd"
## The synchroniser and the spawner.


class Ship:
	extends Node3D
	var velocity := Vector3.ZERO
	var lives := 3
	var tint := Color.WHITE
	var cargo: Array[int] = []
	var route := PackedVector2Array()


func ship_for(entity):
	var ship = Ship.new()
	var gun = Node3D.new()
	gun.name = "Gun"
	ship.add_child(gun)
	var synchronizer = BatonSynchronizer.new()
	synchronizer.name = "Synchronizer"
	synchronizer.properties = ["position", "velocity", "yaw = rotation:y", "Gun:quaternion"]
	synchronizer.properties += PackedStringArray(["lives", "tint", "cargo", "route"])
	synchronizer.entity = entity
	ship.add_child(synchronizer)
	return keep(ship)


func test_properties_follow_the_authority():
	var rooms = await pair()
	var entity = rooms[0].spawn("ship", {"x": 1, "y": 2, "z": 3, "yaw": 3})
	var ours = ship_for(entity)
	same(ours.position, Vector3(1, 2, 3))
	await until("Bo sees it", func(): return seen(rooms[1], entity))
	var copy = seen(rooms[1], entity)
	var theirs = ship_for(copy)
	var sent = {1.0: true}
	entity.changed.connect(func(_field, _value, _old): sent[entity.state.x] = true)
	var between = 0
	while between < 10:
		ours.position.x += 1
		ours.rotation.y = 3.0 if int(ours.position.x) % 20 < 10 else -3.0
		between += 0 if theirs.position.x in sent else 1
		check(absf(theirs.rotation.y) >= 3.0, "it turns the short way")
		check(ours.position.x < 2000, "places between samples are drawn")
		await process_frame
	ours.lives = 2
	ours.tint = Color.RED
	ours.cargo.append(7)
	ours.route.append(Vector2(4, 5))
	ours.get_node("Gun").quaternion = Quaternion(0, 1, 0, 0)
	await until("it rests", func(): return theirs.position == ours.position and theirs.lives == 2)
	same([theirs.tint, theirs.cargo, theirs.route], [Color.RED, ours.cargo, ours.route])
	check(theirs.get_node("Gun").quaternion.is_normalized(), "the gun has a rotation")
	same([copy.state.z, copy.state.vx, copy.state.tint], [3.0, 0.0, "#ff0000"])
	same(copy.state.gun_quaternion, {"x": 0.0, "y": 1.0, "z": 0.0, "w": 0.0})

	ours.position.y = 1000
	ours.get_node("Synchronizer").teleport()
	await until("it jumps", func(): return theirs.position.y != 2)
	same(theirs.position.y, 1000.0)

	entity.give_to(rooms[0].players[1])
	await until("Bo has it", func(): return copy.has_authority)
	await process_frame
	theirs.position.z = 50
	await until("Ann's follows", func(): return ours.position.z == 50)


func test_values_of_the_wrong_shape_harm_nothing():
	var rooms = await pair()
	var ship = ship_for(rooms[1].players[0])
	var junk = {"x": "left", "y": [], "vx": 1e300, "yaw": {}, "gun_quaternion": 1, "tint": "plaid"}
	rooms[0].me.set_fields(junk.merged({"cargo": ["a", 2], "route": [1], "lives": 9}))
	await until("it arrives", func(): return ship.lives == 9)
	same([ship.position, ship.velocity, ship.tint], [Vector3.ZERO, Vector3.ZERO, Color.WHITE])


func test_the_spawner_keeps_a_node_for_each_entity():
	var rooms = await pair()
	var first = rooms[0].spawn("coin", {"x": 5, "y": 6})
	rooms[0].spawn("other")
	await until("Bo sees both", func(): return rooms[1].entities.size() == 2)
	var coin = Node2D.new()
	coin.add_child(BatonSynchronizer.new())
	coin.get_child(0).owner = coin
	var spawner = BatonSpawner.new()
	spawner.room = rooms[1]
	spawner.kind = "coin"
	spawner.spawn_path = "."
	spawner.scene = PackedScene.new()
	spawner.scene.pack(coin)
	coin.free()
	keep(spawner)
	rooms[0].spawn("coin", {"x": 7, "y": 8})
	await until("there are two", func(): return spawner.get_child_count() == 2)
	same(spawner.node_of(seen(rooms[1], first)).position, Vector2(5, 6))
	first.despawn()
	await until("there is one", func(): return spawner.get_child_count() == 1)
	same(spawner.get_child(0).position, Vector2(7, 8))
	var gem = Sprite2D.new()
	spawner.scenes["gem"] = PackedScene.new()
	spawner.scenes.gem.pack(gem)
	gem.free()
	rooms[0].spawn("gem")
	await until("each kind has its scene", func(): return spawner.get_child_count() == 2)
	check(spawner.get_child(1) is Sprite2D, "the gem is a sprite")
	rooms[1].leave()
	await until("there is none", func(): return spawner.get_child_count() == 0)
