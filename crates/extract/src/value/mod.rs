//! Values as they are printed.

pub(crate) mod amount;
pub(crate) mod currency;
pub(crate) mod date;
pub(crate) mod date_order;
pub(crate) mod time;

/// Declares a regular expression that is compiled on first use.
macro_rules! pattern {
    ($name:ident = $source:expr) => {
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(&$source).expect("the pattern is a constant, and tests use it")
        });
    };
}

pub(crate) use pattern;
