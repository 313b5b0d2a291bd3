//! The only place that reserves, charges and refuses calls to models.

mod accounting;
mod background_call;
mod estimate;
mod limits;
mod meter;
mod metered;
mod payer;
mod quota;
mod spending;
mod storage_quota;
mod token_ratio;

pub(crate) use accounting::Accounting;
pub(crate) use background_call::background_call;
pub(crate) use estimate::estimate_tokens;
pub use metered::{Metered, tokens_of_speech};
pub use payer::{Charge, Payer};
pub use quota::{DailyLimit, Quotas};
pub use spending::{DAYS_IN_A_CHAT, Spent, cost, describe_spending, spending};
pub(crate) use storage_quota::check_storage_quota;
pub(crate) use token_ratio::TokenRatios;
