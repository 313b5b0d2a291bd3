//! Reads Claude's version from a model's name.

/// A name without a version is taken to be of the newest one.
const NEWEST: (u8, u8) = (u8::MAX, 0);

/// `None` for a model that is not Claude.
pub(super) fn version(model: &str) -> Option<(u8, u8)> {
    let (_, name) = model.split_once("claude-")?;
    // The version is the first two numbers. A date after them is too large for a `u8`.
    let mut numbers = name.split(['-', '.', '@']).filter_map(|word| word.parse::<u8>().ok());
    Some(numbers.next().map_or(NEWEST, |major| (major, numbers.next().unwrap_or(0))))
}

/// Whether the model can be made to call a tool.
pub(super) fn can_be_forced(model: &str) -> bool {
    let is_largest = model.contains("fable") || model.contains("mythos");
    version(model).is_none_or(|version| version < if is_largest { (5, 1) } else { (5, 5) })
}
