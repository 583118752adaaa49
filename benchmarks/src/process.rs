//! What Linux says that a process has used.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The unit of the times in `/proc`, the same on every common architecture.
const TICKS_PER_SECOND: f64 = 100.0;

/// Seconds of CPU in user code and in the kernel.
#[derive(Clone, Copy)]
pub struct Cpu {
    pub user: f64,
    pub kernel: f64,
}

impl Cpu {
    /// Of all the process's threads, past ones included.
    pub fn of(pid: u32) -> Result<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
        let after_name = stat.rsplit_once(") ").context("no name in /proc/PID/stat")?.1;
        let seconds = |field| -> Result<f64> {
            Ok(after_name.split(' ').nth(field).context("/proc/PID/stat is short")?.parse::<f64>()? / TICKS_PER_SECOND)
        };
        Ok(Self { user: seconds(11)?, kernel: seconds(12)? })
    }

    pub fn since(self, earlier: Self) -> Self {
        Self { user: self.user - earlier.user, kernel: self.kernel - earlier.kernel }
    }

    pub fn total(self) -> f64 {
        self.user + self.kernel
    }
}

/// Seconds of CPU that the process's present threads have used. It is exact, where [`Cpu`] counts in steps of 10 ms.
pub fn live_seconds(pid: u32) -> Result<f64> {
    let nanoseconds = fs::read_dir(format!("/proc/{pid}/task"))?.map(|thread| -> Result<f64> {
        let stat = fs::read_to_string(thread?.path().join("schedstat"))?;
        Ok(stat.split(' ').next().unwrap_or_default().parse()?)
    });
    Ok(nanoseconds.sum::<Result<f64>>()? / 1e9)
}

pub fn resident_mib(pid: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("the server has exited")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

/// Keeps this process, and the threads that it starts, on `cores`.
pub fn pin_to(cores: &str) -> Result<()> {
    let mut taskset = Command::new("taskset");
    taskset.args(["--all-tasks", "--cpu-list", "--pid", cores, &std::process::id().to_string()]);
    let status = taskset.stdout(Stdio::null()).status().context("cannot run taskset, from util-linux")?;
    ensure!(status.success(), "cannot use core {cores}");
    Ok(())
}

/// Lends `work` an empty folder, and removes it afterwards.
pub fn with_folder(work: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    let folder = std::env::temp_dir().join(format!("baton-bench-{}", std::process::id()));
    fs::create_dir(&folder)?;
    let outcome = work(&folder.to_string_lossy());
    fs::remove_dir_all(&folder)?;
    outcome
}
