//! Token counts, estimated without any one model's tokenizer.

/// Costs are summed in twelfths of a token, so that they stay integers.
const UNIT: u64 = 12;

fn cost(character: char) -> u64 {
    match character {
        'a'..='z' | ' ' => 3,
        'A'..='Z' => 4,
        '0'..='9' => 8,
        '\0'..='\x7f' => 6,
        // Accented Latin, Greek, Cyrillic, Hebrew and Arabic.
        '\u{80}'..='\u{7ff}' => 7,
        // Korean, Chinese, Japanese, Thai and Indic scripts take about a token a character.
        '\u{800}'..='\u{ffff}' => 14,
        _ => 30,
    }
}

/// About how many tokens `text` takes. It leans high for current tokenizers.
pub fn estimate(text: &str) -> u32 {
    let twelfths: u64 = text.chars().map(cost).sum();
    u32::try_from(twelfths.div_ceil(UNIT)).unwrap_or(u32::MAX)
}

/// The longest beginning of `text` whose estimate is at most `max_tokens`.
pub fn prefix(text: &str, max_tokens: u32) -> &str {
    let mut left = u64::from(max_tokens) * UNIT;
    for (at, character) in text.char_indices() {
        match left.checked_sub(cost(character)) {
            Some(rest) => left = rest,
            None => return &text[..at],
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn korean_and_chinese_cost_at_least_a_token_a_character() {
        assert!(estimate("부산에서만났어요") >= 8);
        assert!(estimate("明天下午三点开会") >= 8);
        assert_eq!(estimate("we met in the old town"), 6);
    }

    #[test]
    fn a_prefix_keeps_to_its_budget_and_wastes_none() {
        let text = "Total: 14.50 — 부산 🙂 and more words";
        for budget in 0..estimate(text) {
            let kept = prefix(text, budget);
            let next = text[kept.len()..].chars().next().unwrap();
            assert!(estimate(kept) <= budget && estimate(&format!("{kept}{next}")) > budget);
        }
        assert_eq!(prefix(text, estimate(text)), text);
    }
}
