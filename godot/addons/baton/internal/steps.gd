## One player's numbered commands, on their way to peer 1 and waiting there.
##
## Each tick earns one credit and each step costs one, so a flood or a fast clock gains nothing, and
## late commands are caught up with. Credit that is not used in time is spent on steps with no
## input, so that nobody hangs in the air.

## In seconds: the most credit that is kept.
const CREDIT := 0.5

## More than SLACK commands that have waited for this many seconds would delay all later ones.
const STANDING := 0.4
const SLACK := 2

## A packet may be lost, so each repeats up to this many runs of equal commands.
const RUNS := 6

## The number of the last command that was taken.
var applied := 0

var _hz: int
var _most: int
var _tick := 0
var _credit := 0
var _standing := 0
## The number of the last command that came, and the numbers and commands that wait.
var _last := 0
var _queue: Array[Array] = []
## On the player's side: how many times each of the latest commands was given, and that command.
var _runs := []


func _init(hz: int) -> void:
	_hz = hz
	_most = ceili(CREDIT * hz)


## On the player's side: notes its newest command, and returns runs with the [param wanted] latest.
func repeated(command: Array, wanted: int) -> Array:
	if _runs and _runs[-1] == command:
		_runs[-2] += 1
	else:
		_runs.append_array([1, command])
	var first := _runs.size() - 2
	while first > 0 and _runs[first] < wanted and _runs.size() - first < 2 * RUNS:
		wanted -= _runs[first]
		first -= 2
	_runs = _runs.slice(first)
	_runs[0] = mini(_runs[0], wanted)
	return _runs


## Takes runs that end with command number [param last]. [param check] makes a command sound.
func push(last: int, runs: Array, check: Callable) -> void:
	if last <= _last or runs.size() > 2 * RUNS:
		return
	var fresh: Array[Array] = []
	var wanted := mini(last - _last, 2 * _most)
	for index in range(runs.size() - 2, -1, -2):
		var command: Array = check.call(runs[index + 1])
		for _repeat in mini(runs[index], wanted - fresh.size()) if runs[index] is int else 0:
			fresh.append([last - fresh.size(), command])
	fresh.reverse()
	if _last == 0:
		# Room for later commands to come both sooner and later than the first.
		_credit = _most >> 1
		_tick += _credit
	_last = last
	_queue.append_array(fresh)
	if _queue.size() > 2 * _most:
		_queue = _queue.slice(-2 * _most)


## The commands of this tick's steps. An empty one has no input.
func take() -> Array:
	_tick += 1
	_credit += 1
	if _queue.is_empty() and (_last == 0 or _credit > _most):
		_credit -= 1
		return [[]]
	var commands := []
	while _queue and _credit > 0:
		_credit -= 1
		applied = _queue[0][0]
		commands.append(_queue.pop_front()[1])
	_standing = _standing + 1 if _queue.size() > SLACK else 0
	if _standing > STANDING * _hz:
		_queue = _queue.slice(-1)
	return commands


## Counts a tick in which peer 1 has moved its own body.
func count_tick() -> void:
	_tick += 1


## The time of the last step in milliseconds. Commands come in bunches but were made evenly, so
## others see smoother motion by this than by the time of the tick.
func time() -> float:
	return (_tick - _credit) * 1000.0 / _hz
