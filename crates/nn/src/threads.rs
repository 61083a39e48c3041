//! Many tasks, each on one core.

use std::sync::Mutex;

/// Runs `work` once for each of the pool's threads, and lets those share `tasks`. Parallel code
/// within a task stays on the task's core, with its data in that core's cache. An error ends all.
pub fn on_single_threads<Task, Fault: Send>(
    tasks: impl Iterator<Item = Task> + Send,
    work: impl Fn(&mut dyn Iterator<Item = Task>) -> Result<(), Fault> + Sync,
) -> Result<(), Fault> {
    let queue = Mutex::new(Some(tasks));
    let lock = || queue.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    let run = || {
        let alone =
            rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("one more thread");
        let outcome = alone.install(|| work(&mut std::iter::from_fn(|| lock().as_mut()?.next())));
        outcome.inspect_err(|_| *lock() = None)
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..rayon::current_num_threads()).map(|_| scope.spawn(run)));
        threads.into_iter().try_for_each(|thread| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}
