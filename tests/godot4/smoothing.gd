extends "story.gd"
## Interpolation, on a seeded link and a virtual clock.

const Fields := preload("res://addons/baton/internal/fields.gd")
const Timeline := preload("res://addons/baton/internal/timeline.gd")
const View := preload("res://addons/baton/internal/view.gd")

const FRAME := 1000.0 / 60.0


## What is drawn in each frame, given updates as [arrival, update, jump].
func draw(first, arrivals, frames, hints = {}):
	var timeline = Timeline.new(100.0)
	var view = View.new(first)
	view.blends = Fields.blends({}, hints)
	view.timeline = timeline
	var drawn = []
	for frame in frames:
		var now = frame * FRAME
		while arrivals and arrivals[0][0] <= now:
			var arrival = arrivals.pop_front()
			var update = arrival[1]
			var jump = arrival.size() > 2
			view.push(now, update.time, update.get("set", {}), [], "rest" in update, jump, 100.0)
		timeline.advance(now, 100.0)
		drawn.append(view.current().duplicate())
	return drawn


func test_a_curve_is_drawn_evenly_through_jitter_and_loss():
	var random = RandomNumberGenerator.new()
	random.seed = 7
	var arrivals = []
	for sample in 600:
		var time = sample * 50.0
		var place = Vector2.from_angle(time / 1000.0) * 300.0
		if random.randf() > 0.05:
			var update = {"time": time, "set": {"x": place.x, "y": place.y}}
			arrivals.append([time + 100.0 + random.randf() * 30.0, update])
	var drawn = draw({"x": 300.0, "y": 0.0}, arrivals, 1800)
	var speeds = []
	for frame in range(120, 1800):
		var place = Vector2(drawn[frame].x, drawn[frame].y)
		var way = place.distance_to(Vector2(drawn[frame - 1].x, drawn[frame - 1].y))
		speeds.append(way / FRAME / 0.3)
		var behind = 1000.0 * angle_difference(place.angle(), frame * FRAME / 1000.0)
		check(behind > 100.0 and behind < 300.0, "%f ms behind" % behind)
	speeds.sort()
	check(speeds[16] > 0.5 and speeds[84] > 0.95 and speeds[-84] < 1.05, str(speeds))


func test_a_teleport_is_never_drawn_between_and_a_stop_is_exact():
	var arrivals = []
	for sample in 20:
		var update = {"time": sample * 50.0, "set": {"x": sample + (1000.0 if sample > 9 else 0.0)}}
		arrivals.append([sample * 50.0 + 100.0, update] + ([true] if sample == 10 else []))
	arrivals.append([1400.0, {"time": 950.0, "rest": true}])
	var drawn = draw({"x": 0.0}, arrivals, 120).map(func(fields): return fields.x)
	check(drawn.all(func(x): return x <= 9.0 or x >= 1010.0), str(drawn))
	check(drawn.max() > 1019.0 and drawn.max() <= 1024.0, "the guess is capped")
	same(drawn[-1], 1019.0)


func test_two_samples_in_one_instant_do_not_fling_it_away():
	var arrivals = []
	for sample in 22:
		var time = minf(sample * 50.0, 1001.0)
		arrivals.append([time + 100.0, {"time": time, "set": {"x": sample * 10.0}}])
	var furthest = draw({"x": 0.0}, arrivals, 120).map(func(fields): return fields.x).max()
	# At the true 200 px/s, the longest guess ends at 260.
	check(furthest >= 260.0 and furthest < 360.0, str(furthest))


func test_angles_take_the_short_way():
	var turn = {"time": 500.0, "set": {"aim": 1.0, "spin": [0.0, 0.0, 0.0, -1.0]}}
	var hints = {"aim": {"blend": "angle", "period": 360.0}, "spin": {"blend": "quaternion"}}
	var drawn = draw({"aim": 359.0, "spin": [0.0, 0.0, 0.0, 1.0]}, [[600.0, turn]], 60, hints)
	check(drawn.all(func(fields): return fields.aim >= 359.0 or fields.aim == 1.0), str(drawn))
	check(drawn.any(func(fields): return fields.aim > 359.0), "it turns")
	check(drawn.all(func(fields): return absf(fields.spin[3]) == 1.0), "it does not spin")
