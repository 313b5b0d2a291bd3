//! Chooses passages until the room is used, and names them.

use std::collections::HashSet;

use damda_core::tokens;
use damda_media::Passage;

const LABEL_TOKENS: u32 = 12;
const MAX_NAMED: usize = 24;

/// What a prompt has left for one document.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) tokens: u32,
    pub(crate) images: u32,
    pub(crate) image_tokens: u32,
}

#[derive(Default)]
pub(crate) struct Choice {
    /// The most wanted first.
    pub(crate) passages: Vec<usize>,
    /// The pictures that there is room for beside them.
    pub(crate) images: u32,
}

impl Choice {
    /// The first one is taken even if it must be cut.
    pub(crate) fn of(
        wanted: impl IntoIterator<Item = usize>,
        passages: &[Passage],
        room: Room,
    ) -> Self {
        let mut choice = Self::default();
        let mut seen = HashSet::new();
        let mut left = room.tokens;
        for index in wanted.into_iter().filter(|&index| seen.insert(index)) {
            let passage = &passages[index];
            // Figures may take a third of the room. A scan is nothing without its picture.
            let most = if passage.is_scan {
                room.images
            } else {
                room.images.min((room.tokens / 3 / room.image_tokens.max(1)).max(1))
            };
            let images = (passage.figure_count() as u32).min(most.saturating_sub(choice.images));
            let text = tokens::estimate(&passage.text) + tokens::estimate(&passage.table_head);
            let cost = text + LABEL_TOKENS + images * room.image_tokens;
            let lacks_picture = passage.is_scan && room.images > 0 && images == 0;
            if (cost > left || lacks_picture) && !choice.passages.is_empty() {
                break;
            }
            left = left.saturating_sub(cost);
            choice.passages.push(index);
            choice.images += images;
        }
        choice
    }
}

/// All of `0..count`, in an order whose every beginning is spread over the whole.
pub(crate) fn evenly(count: usize) -> impl Iterator<Item = usize> {
    let bits = count.next_power_of_two().trailing_zeros();
    let order = (0..1_usize << bits)
        .map(move |at| at.reverse_bits().checked_shr(usize::BITS - bits).unwrap_or(0));
    order.filter(move |&index| index < count)
}

/// Such as `page 3, page 119 to page 121`.
pub(crate) fn describe(chosen: &[usize], passages: &[Passage]) -> String {
    let mut sorted = chosen.to_vec();
    sorted.sort_unstable();
    sorted.dedup();
    let name = |index: usize| passages[index].location(index);
    let is_split = |inside: usize, outside: Option<usize>| {
        let neighbour = outside.and_then(|at| passages.get(at));
        !passages[inside].place.is_empty()
            && neighbour.is_some_and(|it| it.place == passages[inside].place)
    };
    let runs = sorted.chunk_by(|a, b| a + 1 == *b).map(|run| {
        let (first, last) = (run[0], run[run.len() - 1]);
        let names = if name(first) == name(last) {
            name(first)
        } else {
            format!("{} to {}", name(first), name(last))
        };
        let is_partial = is_split(first, first.checked_sub(1)) || is_split(last, Some(last + 1));
        if is_partial { format!("{names} (in part)") } else { names }
    });
    let mut runs: Vec<String> = runs.collect();
    runs.dedup();
    if runs.len() > MAX_NAMED {
        let more = runs.split_off(MAX_NAMED).len();
        runs.push(format!("and {more} more"));
    }
    runs.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_even_order_has_each_index_once() {
        assert_eq!(evenly(6).collect::<Vec<_>>(), [0, 4, 2, 1, 5, 3]);
        assert_eq!(evenly(1).collect::<Vec<_>>(), [0]);
        assert_eq!(evenly(0).count(), 0);
    }
}
