//! Greedy decoding: chooses the next token, and notices when the output repeats itself.

use super::kernels::LANES;

/// The index of the greatest value; the first, if several are equal.
pub(crate) fn argmax(values: &[f32]) -> u32 {
    // Two passes use vector instructions, where one that also kept the index would not.
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut tops = [f32::NEG_INFINITY; LANES];
    for chunk in chunks {
        for (top, &value) in tops.iter_mut().zip(chunk) {
            *top = if value > *top { value } else { *top };
        }
    }
    let top = tops.iter().chain(rest).copied().fold(f32::NEG_INFINITY, f32::max);
    let before = LANES * chunks.iter().take_while(|chunk| !chunk.contains(&top)).count();
    values[before..].iter().position(|&value| value == top).map_or(0, |at| (before + at) as u32)
}

/// Whether greedy decoding has fallen into a loop; gives the length of one round.
pub(crate) fn loop_length(tokens: &[u32]) -> Option<usize> {
    (1..=64).find(|&period| {
        let span = (4 * period).max(48);
        tokens.len() >= span && {
            let tail = &tokens[tokens.len() - span..];
            tail[period..] == tail[..span - period]
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_told_from_ordinary_repetition() {
        let looping: Vec<u32> = (100..120).chain([1, 2, 3].repeat(16)).collect();
        assert_eq!(loop_length(&looping), Some(3));
        let emphatic: Vec<u32> = (100..160).chain([1, 2, 3].repeat(4)).collect();
        assert_eq!(loop_length(&emphatic), None);
    }
}
