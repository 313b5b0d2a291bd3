//! How long to wait after a failure.

use std::time::Duration;

use damda_core::channel::{ChannelError, ChannelFault};

/// How often a message is tried before the person is told that it failed.
pub(crate) const MAX_ATTEMPTS: u32 = 3;
/// The same, while each attempt ends with its process. That is seldom the message's doing.
pub(crate) const MAX_CRASHED_ATTEMPTS: u32 = 20;
pub(crate) const AFTER_STORE_ERROR: Duration = Duration::from_secs(2);
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const WRONG_TOKEN_PAUSE: Duration = Duration::from_secs(300);

/// How long to wait before trying again, after this many failures in a row.
pub(crate) fn pause(error: &ChannelError, failures: u32) -> Duration {
    match error.kind {
        ChannelFault::Unauthorized => WRONG_TOKEN_PAUSE,
        ChannelFault::Unavailable(Some(asked)) => asked,
        _ => LONGEST_PAUSE.min(Duration::from_millis(500 << failures.min(10))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_a_minute_unless_the_network_names_one() {
        let down = ChannelFault::Unavailable(None).because("down");
        let pauses = [0, 1, 4, 99].map(|failures| pause(&down, failures).as_millis());
        assert_eq!(pauses, [500, 1000, 8000, 60_000]);
        let asked = Duration::from_secs(90);
        assert_eq!(pause(&ChannelFault::Unavailable(Some(asked)).because("busy"), 0), asked);
    }
}
