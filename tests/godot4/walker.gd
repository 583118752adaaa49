extends SceneTree
## Plays the walker example that it is run in. A player holds Right and jumps, and prints PASS once
## the server has it at the wall.


func _initialize():
	Engine.max_fps = 60
	create_timer(120).timeout.connect(quit)
	change_scene_to_file(ProjectSettings.get_setting("application/run/main_scene"))
	await scene_changed
	if "serve" in OS.get_cmdline_user_args():
		return
	Input.action_press("ui_right")
	Input.action_press("ui_accept")
	var walkers = current_scene.get_node("Walkers")
	while not walkers.get_children().any(is_confirmed_at_wall):
		await process_frame
	print("PASS")
	quit()


func is_confirmed_at_wall(walker):
	var steps = walker.get_node("Predictor")._forecast._steps
	return steps and absf(steps[0].state[0].x - 3.0) < 0.05 and steps[0].state[0].y > 1.5
