//! Decides whose work an embedded model does next.
//!
//! Work goes to one of three lanes, which run side by side on the same weights. Each lane has its
//! own threads, and the system gives the cores to the more urgent lane first. Within a lane, pieces
//! run one at a time, since each uses every core, and owners take turns.

mod fair_queue;
mod gate;

use damda_core::scheduling;
use rayon::{ThreadPool, ThreadPoolBuilder};

pub(crate) use fair_queue::FairQueue;
pub(crate) use gate::Gate;

use crate::error::{Result, rejected};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Lane {
    /// Milliseconds of work that someone waits for, such as a query's vector.
    Brief,
    /// Anything else that someone waits for.
    Long,
    Background,
}

pub(crate) type ByLane<T> = [T; 3];

impl Lane {
    /// The lane for the calling task's work.
    pub(crate) fn current(is_brief: bool) -> Self {
        match (scheduling::is_background(), is_brief) {
            (true, _) => Self::Background,
            (false, true) => Self::Brief,
            (false, false) => Self::Long,
        }
    }

    /// A piece runs inside this pool. From outside, each of a token's hundreds of matrix products
    /// would wake a thread and wait for it.
    pub(crate) fn threads(self) -> Result<ThreadPool> {
        let builder = ThreadPoolBuilder::new().thread_name(move |_| format!("model {self:?}"));
        builder.start_handler(move |_| self.lower_priority()).build().map_err(rejected)
    }

    /// The lowest lane still gets a tenth of a busy core, so that it never starves.
    #[cfg(target_os = "linux")]
    fn lower_priority(self) {
        let niceness = match self {
            Self::Brief => return,
            Self::Long => 5,
            Self::Background => 10,
        };
        // Where this is forbidden, the lanes share the cores equally.
        let _ = rustix::process::nice(niceness);
    }

    /// Elsewhere, niceness belongs to the whole process.
    #[cfg(not(target_os = "linux"))]
    fn lower_priority(self) {}
}
