//! `--state`: rooms that survive their process on one machine.

use std::fs;

use baton_client::{ClientEvent, Code, Join, SHARED, SendOptions, Status, fields};
use serde_json::json;

use crate::support::{
    Crowd, Folder, Relay, baton, events, eventually, lasting_port, meanwhile, messages, output_of, play,
};

/// A port and a folder that one relay after another uses.
struct Machine(String, Folder);

impl Machine {
    fn new() -> Self {
        Self(lasting_port().to_string(), Folder::new())
    }

    fn start(&self, flags: &[&str]) -> Relay {
        Relay::run(baton(&["--port", &self.0, "--state", self.1.path()]).args(flags))
    }

    async fn has_checkpoints(&self, count: usize) {
        eventually("the checkpoints are there", async || (self.1.files("room").len() == count).then_some(())).await;
    }
}

async fn stop(mut relay: Relay, signal: &str) {
    relay.signal(signal);
    assert!(relay.exit().await.success());
}

#[tokio::test]
async fn a_restart_by_either_signal_loses_nothing() {
    let machine = Machine::new();
    let mut relay = machine.start(&[]);
    let mut crowd = Crowd::join(&[relay.url()], 3, 3).await;
    for signal in ["TERM", "INT"] {
        crowd.during(stop(relay, signal)).await;
        relay = machine.start(&[]);
        crowd.plays().await;
    }
    drop(crowd);
    machine.has_checkpoints(0).await;
}

#[tokio::test]
async fn a_stop_refuses_joins_and_keeps_the_message_that_was_queued() {
    let machine = Machine::new();
    let relay = machine.start(&[]);
    let mut ann = relay.join(Join::create().password("sesame")).await;
    let code = ann.info().name.clone();
    let bo_link = crate::support::Proxy::to(relay.address).await;
    let mut bo = crate::support::try_join(&bo_link.url(), Join::room(&code).password("sesame")).await.unwrap();
    bo_link.freeze();
    ann.send("note", 7, SendOptions::default()).unwrap();
    play("the room has the message", [&mut ann], |[ann]| ann.stats().queued_bytes == 0).await;
    let mut late = relay.peer("/ws").await;

    relay.signal("TERM");
    play("ann is told to come back", [&mut ann], |[ann]| ann.status() == Status::Reconnecting).await;
    assert_eq!(ann.error().unwrap().code, Code::Restart);
    late.say(json!({"baton": 1, "room": code})).await;
    late.expect_close(1012, "restart").await;
    let relay = { relay }.exit().await.success().then(|| machine.start(&[])).unwrap();
    bo_link.cut();

    // A code finds its room although nobody is back yet, and the password still holds.
    assert_eq!(relay.refusal(Join::room(&code)).await.code, Code::Password);
    let mut heard = Vec::new();
    play("bo has the message", [&mut ann, &mut bo], |[ann, bo]| {
        heard.extend(messages(bo));
        !heard.is_empty() && ann.status() == Status::Live
    })
    .await;
    assert_eq!(heard, [7]);
}

#[tokio::test]
async fn after_a_crash_players_converge_on_the_last_checkpoint_and_are_told() {
    let machine = Machine::new();
    let relay = machine.start(&["--checkpoint-interval", "3600000"]);
    let mut ann = relay.join(Join::room("den")).await;
    machine.has_checkpoints(1).await;
    ann.set(SHARED, fields! { "lost" => true }).unwrap();
    play("the room has the write", [&mut ann], |[ann]| ann.stats().queued_bytes == 0).await;
    let id = ann.id();
    drop(relay);
    let _relay = machine.start(&[]);
    play("ann is told of the gap", [&mut ann], |[ann]| events(ann).contains(&ClientEvent::Gap)).await;
    assert_eq!((ann.id(), ann.shared().get("lost")), (id, None));
}

#[tokio::test]
async fn damaged_and_newer_checkpoints_are_set_aside_and_the_others_load() {
    let machine = Machine::new();
    let relay = machine.start(&[]);
    let mut rooms = Vec::new();
    for name in ["a/../../cut", "b newer", "c whole \u{1f3b2}"] {
        rooms.push(relay.join(Join::room(name)).await);
    }
    stop(relay, "TERM").await;
    let files = machine.1.files("room");
    let (mut cut, mut newer) = (fs::read(&files[0]).unwrap(), fs::read(&files[1]).unwrap());
    (newer[8], _) = (99, cut.pop());
    fs::write(&files[0], &cut).and(fs::write(&files[1], &newer)).unwrap();

    let relay = machine.start(&[]);
    relay.logged("damaged").await;
    relay.logged("has format 99").await;
    let kept: Vec<_> = machine.1.files("aside").iter().map(|path| fs::read(path).unwrap()).collect();
    assert_eq!(kept, [cut, newer]);
    let [cut, newer, whole] = &mut rooms[..] else { unreachable!() };
    play("each has its answer", [cut, newer, whole], |[cut, newer, whole]| {
        [cut.status(), newer.status()] == [Status::Closed; 2] && whole.stats().reconnects == 1
    })
    .await;
    assert_eq!(rooms[0].error().unwrap().code, Code::Expired);
    relay.join(Join::room("b newer")).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_shows_in_health_and_stops_no_play() {
    let machine = Machine::new();
    let relay = machine.start(&["--checkpoint-interval", "100"]);
    let mut crowd = Crowd::join(&[relay.url()], 1, 2).await;
    crowd.during(machine.has_checkpoints(1)).await;
    let file = machine.1.files("room").remove(0);
    let fill = eventually("a write has failed", async || {
        // The relay removes its temporary file after each failure.
        let _ = std::os::unix::fs::symlink("/dev/full", file.with_extension("tmp"));
        let (health, metrics) = (relay.get("/health").await, relay.request("/metrics", "").await.1);
        (health["problems"] == json!(["store"]) && metrics.contains("baton_store_up 0")).then_some(())
    });
    crowd.during(fill).await;
    relay.logged("No space left").await;
    crowd.plays().await;
    crowd.during(relay.get_when("/health", |health| health["status"] == "ok")).await;
}

#[tokio::test]
async fn rooms_open_and_play_with_the_folder_gone() {
    let machine = Machine::new();
    let relay = machine.start(&[]);
    fs::remove_dir_all(&machine.1.0).unwrap();
    let mut crowd = Crowd::join(&[relay.url()], 1, 2).await;
    crowd.during(relay.get_when("/health", |health| health["status"] == "degraded")).await;
    crowd.plays().await;
}

#[tokio::test]
async fn a_failed_last_save_fails_the_exit_and_leaves_the_last_checkpoint() {
    let machine = Machine::new();
    let mut relay = machine.start(&["--checkpoint-interval", "3600000"]);
    let mut ann = relay.join(Join::room("den")).await;
    machine.has_checkpoints(1).await;
    let file = machine.1.files("room").remove(0);
    let (good, in_the_way) = (fs::read(&file).unwrap(), file.with_extension("tmp"));
    fs::create_dir(&in_the_way).unwrap();
    relay.signal("TERM");
    assert_eq!(relay.exit().await.code(), Some(1));
    relay.logged("1 of the rooms could not be saved").await;
    assert_eq!(fs::read(&file).unwrap(), good);
    let _relay = machine.start(&[]);
    play("ann is back", [&mut ann], |[ann]| ann.stats().reconnects > 0 && ann.status() == Status::Live).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn out_of_file_descriptors_a_join_is_told_to_retry_and_the_checkpoint_stays() {
    use rlimit::{Resource, prlimit};
    let machine = Machine::new();
    let relay = machine.start(&[]);
    let mut ann = relay.join(Join::room("den")).await;
    stop(relay, "TERM").await;
    let relay = machine.start(&[]);
    let mut early = relay.peer("/ws").await;
    let (pid, mut usual) = (relay.pid() as i32, (0, 0));
    prlimit(pid, Resource::NOFILE, None, Some((&mut usual.0, &mut usual.1))).unwrap();
    prlimit(pid, Resource::NOFILE, Some((3, usual.1)), None).unwrap();
    early.say(json!({"baton": 1, "room": "den", "got": 0, "secret": "0123456789abcdef"})).await;
    early.expect_close(1012, "cannot read this room").await;
    prlimit(pid, Resource::NOFILE, Some(usual), None).unwrap();
    play("ann is back", [&mut ann], |[ann]| ann.stats().reconnects > 0 && ann.status() == Status::Live).await;
    assert!(machine.1.files("aside").is_empty());
}

#[tokio::test]
async fn checkpoints_and_recordings_are_for_their_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let [state, record] = ["state", "record"].map(|name| Folder(folder.0.join(name)));
    let relay = Relay::start(&["--state", state.path(), "--record", record.path()]);
    let _ann = relay.join(Join::room("den")).await;
    stop(relay, "TERM").await;
    for path in [&state.0, &state.files("room")[0], &record.0, &record.files("baton")[0]] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[tokio::test]
async fn an_abandoned_checkpoint_expires_and_other_files_stay() {
    let machine = Machine::new();
    let own = machine.1.write("notes.tmp", "mine");
    let relay = machine.start(&[]);
    let mut ann = relay.join(Join::room("den")).await;
    stop(relay, "TERM").await;
    machine.has_checkpoints(1).await;
    let _relay = machine.start(&["--keep-checkpoint", "400", "--checkpoint-interval", "100"]);
    machine.has_checkpoints(0).await;
    play("ann finds the room gone", [&mut ann], |[ann]| ann.status() == Status::Closed).await;
    assert_eq!((ann.error().unwrap().code, fs::read_to_string(own).unwrap()), (Code::Expired, "mine".into()));
}

#[tokio::test]
async fn javascript_rules_keep_their_state() {
    let machine = Machine::new();
    let rules = "export default { join(world) { world.state.joins = (world.state.joins ?? 0) + 1; world.shared.set({ joins: world.state.joins }); } }";
    let flags = ["--game", &machine.1.write("rules.js", rules)];
    let relay = machine.start(&flags);
    let mut ann = relay.join(Join::room("den")).await;
    stop(relay, "TERM").await;
    let relay = machine.start(&flags);
    let _bo = meanwhile([&mut ann], relay.join(Join::room("den"))).await;
    play("the count goes on", [&mut ann], |[ann]| ann.shared().number("joins") == 2.0).await;
}

/// A deploy ships rules that close the room, and is then undone. `start` runs a relay with more flags.
pub async fn rules_that_fail_leave_the_room_for_better_ones(start: impl Fn(&[&str]) -> Relay) {
    let folder = Folder::new();
    let good = folder.write("good.js", "export default { join(world) { world.shared.set({ gold: 7 }); } }");
    let bad = folder.write("bad.js", "export default { tick() { for (;;); } }");
    let relay = start(&["--game", &good]);
    let mut ann = relay.join(Join::room("den")).await;
    stop(relay, "TERM").await;

    let relay = start(&["--game", &bad]);
    let mut visitor = relay.peer("/ws").await;
    visitor.say(json!({"baton": 1, "room": "den"})).await;
    visitor.expect_close(4015, "rules").await;
    relay.get_when("/health", |health| health["rooms"] == 0).await;
    stop(relay, "TERM").await;

    let _relay = start(&["--game", &good]);
    play("ann is back", [&mut ann], |[ann]| ann.stats().reconnects > 0 && ann.status() == Status::Live).await;
    assert_eq!(ann.shared().number("gold"), 7.0);
}

#[tokio::test]
async fn a_room_whose_rules_fail_keeps_its_checkpoint() {
    let machine = Machine::new();
    rules_that_fail_leave_the_room_for_better_ones(|flags| machine.start(flags)).await;
}

#[tokio::test]
async fn a_folder_that_cannot_be_used_stops_start_up() {
    let machine = Machine::new();
    let (_first, file) = (machine.start(&[]), machine.1.write("file", ""));
    for (folder, words) in [(machine.1.path(), "another relay is using it"), (&file, "cannot keep state in")] {
        let output = output_of(&mut baton(&["--port", "0", "--state", folder])).await;
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    }
}

#[tokio::test]
async fn looking_at_a_room_under_the_wrong_rules_leaves_its_checkpoint() {
    let machine = Machine::new();
    let relay = machine.start(&["--game", &machine.1.write("rules.js", "export default {}")]);
    let _ann = relay.join(Join::room("den")).await;
    stop(relay, "TERM").await;
    let relay = machine.start(&["--admin-token", "admin"]);
    let (status, error) = crate::api::ask(&relay, "GET", "/rooms/den", json!(null)).await;
    assert_eq!((status, error["code"].as_str()), (500, Some("rules")));
    assert_eq!([machine.1.files("room").len(), machine.1.files("aside").len()], [1, 0]);
    relay.join(Join::room("den")).await;
    assert_eq!(machine.1.files("aside").len(), 1);
}
