//! Threads for work on a disk that may hang.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// File operations at a time. Syncs that overlap share a journal commit, so a stop with many rooms is quick.
const THREADS: usize = 32;
/// A disk that takes longer has failed.
const PATIENCE: Duration = Duration::from_secs(3);
/// Longer than between two sweeps of the folder, so that there is a thread even when the system has no more to give.
const KEPT: Duration = Duration::from_secs(60);

pub(super) struct FileThreads {
    /// It is here for its pool alone. The relay's own runtime waits for blocking work as it ends, so a hung disk would
    /// keep the relay from exiting.
    runtime: Option<Runtime>,
    /// Work waits here and not in the pool, so that what has been given up on is never begun.
    free: Arc<Semaphore>,
}

impl FileThreads {
    pub fn new() -> io::Result<Self> {
        let mut builder = Builder::new_current_thread();
        builder.thread_name("baton-disk").max_blocking_threads(THREADS).thread_keep_alive(KEPT);
        Ok(Self { runtime: Some(builder.build()?), free: Arc::new(Semaphore::new(THREADS)) })
    }

    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
        let run = async {
            let permit = self.free.clone().acquire_owned().await;
            let runtime = self.runtime.as_ref().expect("only `drop` takes it");
            let working = runtime.spawn_blocking(move || {
                let _permit = permit;
                work()
            });
            working.await?
        };
        timeout(PATIENCE, run).await.unwrap_or_else(|_| Err(io::Error::other("the disk does not answer")))
    }
}

impl Drop for FileThreads {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::mpsc;
    use std::thread;

    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn threads_are_used_again_and_a_hung_one_holds_up_neither_other_work_nor_the_end() {
        let threads = FileThreads::new().unwrap();
        let ((_never, hang), (begin, begun)) = (mpsc::channel::<()>(), oneshot::channel());
        let hung = threads.run(move || {
            begin.send(()).unwrap();
            hang.recv().map_err(io::Error::other)
        });
        tokio::select! {
            _ = begun => {}
            outcome = hung => panic!("it ended with {outcome:?}"),
        }
        let mut used = HashSet::new();
        for _ in 0..2 * THREADS {
            used.insert(threads.run(|| Ok(thread::current().id())).await.unwrap());
        }
        assert!(used.len() < THREADS, "{} threads", used.len());
        drop(threads);
    }
}
