extends SceneTree
## What both benchmarks share: the main thread's CPU time for each frame, on Linux.

const FRAMES := 180

var arguments := OS.get_cmdline_user_args()


func _initialize() -> void:
	Engine.max_fps = 60
	create_timer(120).timeout.connect(quit.bind(1))
	await process_frame
	await _run()
	quit()


func _run() -> void:
	await process_frame


## Waits for some frames, and gives their mean in microseconds.
func _measure(frames := FRAMES) -> float:
	var before := _nanoseconds()
	for frame in frames:
		await process_frame
	return (_nanoseconds() - before) / 1000.0 / frames


func _nanoseconds() -> int:
	var file := FileAccess.open("/proc/self/schedstat", FileAccess.READ)
	return file.get_line().get_slice(" ", 0).to_int()
