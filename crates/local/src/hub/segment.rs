//! Checks the names that become parts of paths and URLs.

/// Whether `text` is safe as one segment of a path and of a URL.
pub(super) fn is_safe_segment(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
