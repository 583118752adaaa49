extends CharacterBody3D
## One player, named after its peer. The server runs _move, and so does the player, ahead of it.

const SPEED := 5.0
const JUMP := 7.0
const GRAVITY := 20.0

@onready var _predictor: BatonPredictor = $Predictor


func _ready() -> void:
	var material := StandardMaterial3D.new()
	material.albedo_color = Color.from_hsv(fmod(name.to_int() * 0.382, 1.0), 0.6, 1.0)
	$Mesh.material_override = material


func _physics_process(_delta: float) -> void:
	var move := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	_predictor.input({"move": move, "jump": Input.is_action_pressed("ui_accept")})


func _move(input: Dictionary, delta: float) -> void:
	velocity.x = input.move.x * SPEED
	velocity.z = input.move.y * SPEED
	velocity.y = JUMP if input.jump and is_on_floor() else velocity.y - GRAVITY * delta
	move_and_slide()
	if position.y < -10.0:
		position = Vector3(0, 3, 0)
		_predictor.teleport()
