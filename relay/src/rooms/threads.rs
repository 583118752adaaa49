//! Threads for work that may take long, and that must not hold up other such work.
//!
//! Whenever a job waits, a thread has been called that has no job yet. So no job waits for another to end. A thread
//! that ends a quick job still takes the next, if it is there first, and the thread that fell idle last is called first.
//! That leaves a few threads to do all the quick work, with few switches and their memory in the processor's cache.
//!
//! tokio's pool for blocking work wakes a thread for every job, takes turns among all of them, and holds up the relay's
//! exit for a job that never ends.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::lock;

/// Twice what QuickJS may use.
const STACK_BYTES: usize = 2 << 20;
/// A thread that has had no job for this long ends.
const KEPT: Duration = Duration::from_secs(10);

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    jobs: VecDeque<Job>,
    /// What each idle thread waits on. Calling one takes it off the list.
    idle: Vec<Arc<Condvar>>,
    /// A thread has been called, and has yet to look for a job.
    called: bool,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { jobs: VecDeque::new(), idle: Vec::new(), called: false });

/// Has `job` run at once. A panic in it ends its thread alone.
pub(super) fn start(job: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut pool = lock(&POOL);
    pool.jobs.push_back(Box::new(job));
    call_a_thread(pool)
}

/// If the system has no thread to give, the jobs wait for one of those that there are.
fn call_a_thread(mut pool: MutexGuard<Pool>) -> io::Result<()> {
    if pool.jobs.is_empty() || std::mem::replace(&mut pool.called, true) {
        return Ok(());
    }
    let idle = pool.idle.pop();
    drop(pool);
    let Some(bell) = idle else {
        let thread = std::thread::Builder::new().name("rules".into()).stack_size(STACK_BYTES).spawn(work);
        return thread.map(drop).inspect_err(|_| lock(&POOL).called = false);
    };
    bell.notify_one();
    Ok(())
}

fn work() {
    let (bell, mut pool) = (Arc::new(Condvar::new()), lock(&POOL));
    let place = |pool: &Pool| pool.idle.iter().rposition(|other| Arc::ptr_eq(other, &bell));
    loop {
        pool.called = false;
        while let Some(job) = pool.jobs.pop_front() {
            let _ = call_a_thread(pool);
            job();
            pool = lock(&POOL);
        }
        pool.idle.push(bell.clone());
        let waited = bell.wait_timeout_while(pool, KEPT, |pool| place(pool).is_some());
        pool = waited.unwrap_or_else(PoisonError::into_inner).0;
        if let Some(place) = place(&pool) {
            pool.idle.remove(place);
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn no_job_waits_for_another() {
        for _ in 0..20 {
            let (all_running, (done, finished)) = (Arc::new(Barrier::new(6)), channel());
            for _ in 0..6 {
                let (all_running, done) = (all_running.clone(), done.clone());
                let job = move || {
                    all_running.wait();
                    done.send(()).unwrap();
                };
                start(job).unwrap();
            }
            (0..6).for_each(|_| finished.recv_timeout(Duration::from_secs(60)).unwrap());
        }
    }
}
