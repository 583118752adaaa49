//! A Godot process that runs one script.

use std::io::{BufRead, BufReader, pipe};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, Once};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::time::sleep;

/// A script is many tests in a row, each with its own deadline.
const PATIENCE: Duration = Duration::from_secs(240);

pub struct Godot {
    child: Child,
    reader: JoinHandle<()>,
    output: Arc<Mutex<String>>,
}

pub fn scripts() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("godot4")
}

fn godot(project: &Path) -> Command {
    let program = std::env::var("GODOT4").ok().filter(|program| !program.is_empty());
    let mut command = Command::new(program.as_deref().unwrap_or("godot4"));
    command.args(["--headless", "--path"]).arg(project);
    command
}

/// Godot knows a script's `class_name` only after its editor has scanned the project.
pub fn import() {
    static IMPORTED: Once = Once::new();
    IMPORTED.call_once(|| {
        let output = godot(&scripts()).arg("--import").output().expect("$GODOT4 names Godot 4");
        assert!(output.status.success(), "{output:?}");
    });
}

impl Godot {
    /// Runs a script of the test project.
    pub fn run(script: &str, arguments: &[&str]) -> Self {
        import();
        Self::start(&scripts(), script, arguments)
    }

    /// Plays one of the example projects with a script of the test project.
    pub fn example(name: &str, script: &str, arguments: &[&str]) -> Self {
        import();
        // Its only classes are the addon's, so one slow scan serves every project.
        let project = scripts().join("../../godot/examples").join(name);
        let cache = ".godot/global_script_class_cache.cfg";
        if std::fs::read(project.join(cache)).ok() != std::fs::read(scripts().join(cache)).ok() {
            std::fs::create_dir_all(project.join(".godot")).unwrap();
            std::fs::copy(scripts().join(cache), project.join(cache)).unwrap();
        }
        Self::start(&project, script, arguments)
    }

    fn start(project: &Path, script: &str, arguments: &[&str]) -> Self {
        let (lines, writer) = pipe().unwrap();
        let mut command = godot(project);
        command.arg("-s").arg(scripts().join(script)).arg("--").args(arguments);
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        let output = Arc::<Mutex<String>>::default();
        let shared = output.clone();
        let reader = thread::spawn(move || {
            BufReader::new(lines)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| *shared.lock().unwrap() += &(line + "\n"));
        });
        Self { child, reader, output }
    }

    pub fn output(&self) -> String {
        self.output.lock().unwrap().clone()
    }

    /// Whether it has printed `text`. A script error does not stop Godot, so it is looked for here.
    pub fn has_said(&self, text: &str) -> bool {
        let output = self.output();
        assert!(!output.contains("ERROR"), "Godot reported an error");
        output.contains(text)
    }

    pub async fn says(&self, text: &str) {
        self.wait(|| self.has_said(text)).await;
    }

    /// Waits for a test script to pass and end, with nothing leaked.
    pub async fn passes(&self) {
        self.says("PASS").await;
        self.wait(|| self.reader.is_finished()).await;
        assert!(!self.has_said("leaked"));
    }

    async fn wait(&self, done: impl Fn() -> bool) {
        let started = Instant::now();
        loop {
            let ended = self.reader.is_finished();
            if done() {
                return;
            }
            assert!(!ended && started.elapsed() < PATIENCE, "Godot ended early or hung");
            sleep(Duration::from_millis(20)).await;
        }
    }
}

impl Drop for Godot {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if thread::panicking() {
            eprintln!("Godot printed:\n{}", self.output());
        }
    }
}
