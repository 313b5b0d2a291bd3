//! Joins the rooms to which the bot is invited, and tries again later if a join fails.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use damda_core::channel::ChannelFault;
use futures_util::future::join_all;

use super::api::Api;

/// The pauses double, and add up to a day and a half.
const JOIN_RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(1))
    .without_max_delay()
    .with_max_times(17);

/// The rooms that are still to be joined. A room's own server may be down for a long time, so the
/// retries are scheduled between syncs, where they hold up no other room.
#[derive(Default)]
pub(super) struct Invitations {
    rooms: BTreeMap<String, Schedule>,
}

struct Schedule {
    next_attempt: Instant,
    pauses: ExponentialBackoff,
}

impl Invitations {
    pub(super) fn add(&mut self, room: &str) {
        let schedule = Schedule { next_attempt: Instant::now(), pauses: JOIN_RETRIES.build() };
        self.rooms.insert(room.into(), schedule);
    }

    pub(super) fn rooms(&self) -> impl Iterator<Item = &str> {
        self.rooms.keys().map(String::as_str)
    }

    pub(super) fn until_next_attempt(&self) -> Option<Duration> {
        let next = self.rooms.values().map(|schedule| schedule.next_attempt).min()?;
        Some(next.saturating_duration_since(Instant::now()))
    }

    /// Makes one attempt for each room whose time has come.
    pub(super) async fn join_due(&mut self, api: &Api) {
        let now = Instant::now();
        let due: Vec<_> =
            self.rooms.extract_if(.., |_, schedule| schedule.next_attempt <= now).collect();
        let attempts: Vec<_> = due.iter().map(|(room, _)| api.join(room)).collect();
        let outcomes = join_all(attempts).await;
        for ((room, mut schedule), outcome) in due.into_iter().zip(outcomes) {
            let Err(error) = outcome else { continue };
            let pause = schedule.pauses.next().filter(|_| error.kind != ChannelFault::Rejected);
            let retry_secs = pause.map(|pause| pause.as_secs());
            tracing::warn!(%error, retry_secs, "a Matrix room was not joined");
            if let Some(pause) = pause {
                schedule.next_attempt = Instant::now() + pause;
                self.rooms.insert(room, schedule);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_is_retried_for_a_day_and_a_half() {
        assert_eq!(JOIN_RETRIES.build().sum::<Duration>().as_secs() / 3600, 36);
    }
}
