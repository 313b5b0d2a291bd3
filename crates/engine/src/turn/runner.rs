//! What all turns share.

use std::num::NonZeroU64;
use std::sync::Arc;

use damda_memory::Memory;
use damda_store::Store;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::idempotency::StatelessAnswers;
use super::order::ArrivalOrder;
use crate::attachments::Attachments;
use crate::maintenance::Maintenance;
use crate::owners::Owners;
use crate::prompt::ToolLoops;
use crate::usage::{Accounting, TokenRatios};

pub(crate) struct TurnRunner {
    pub(crate) store: Arc<Store>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) attachments: Arc<Attachments>,
    pub(crate) maintenance: Arc<Maintenance>,
    pub(crate) owners: Owners,
    pub(crate) accounting: Accounting,
    pub(crate) token_ratios: TokenRatios,
    pub(crate) tool_loops: ToolLoops,
    pub(crate) arrival_order: ArrivalOrder,
    pub(crate) stateless_answers: StatelessAnswers,
    pub(crate) max_owner_bytes: Option<NonZeroU64>,
    pub(crate) system_prompt: String,
    pub(crate) timezone: TimeZone,
}

impl TurnRunner {
    pub(super) fn today(&self) -> Date {
        self.timezone.to_datetime(Timestamp::now()).date()
    }
}
