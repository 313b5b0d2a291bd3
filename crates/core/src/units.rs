//! Sizes and lengths as people read them.

/// A size such as `4.2 MB`, in powers of ten.
pub fn bytes(count: u64) -> String {
    match count {
        0..1_000 => format!("{count} bytes"),
        1_000..999_500 => format!("{:.0} kB", count as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1} MB", count as f64 / 1e6),
        _ => format!("{:.1} GB", count as f64 / 1e9),
    }
}

/// A position in a recording, such as `1:05`.
pub fn clock(secs: f64) -> String {
    let whole = secs.max(0.0).round() as u64;
    format!("{}:{:02}", whole / 60, whole % 60)
}
