//! A cost, as it is written for a person.

/// It has four decimals, or as many as a smaller cost needs not to read as nothing.
pub fn dollars(cost: f64) -> String {
    let is_tiny = cost > 0.0 && cost < 0.000_05;
    let decimals = if is_tiny { (1.0 - cost.log10().floor()).min(12.0) as usize } else { 4 };
    format!("${cost:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_no_cost_reads_as_nothing() {
        let written = [0.0, 0.129, 0.000_072, 0.000_012_9, 2e-9].map(dollars);
        assert_eq!(written, ["$0.0000", "$0.1290", "$0.0001", "$0.000013", "$0.0000000020"]);
    }
}
