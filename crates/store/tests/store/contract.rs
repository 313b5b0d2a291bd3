//! What every backend must do. Each test has two handles on one database, as two processes have.

mod budgets;
mod erasing;
mod interruptions;
mod media;
mod records;
mod rewinds;
mod turns;
