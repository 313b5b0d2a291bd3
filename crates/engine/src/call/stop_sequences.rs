//! Stop sequences, for a model that has none of its own.

use damda_core::{Content, Finish, Reply};

/// Passes text on up to the first stop sequence, holding back what may be the start of one.
#[derive(Default)]
pub(super) struct StopFilter {
    sequences: Vec<String>,
    held: String,
    has_stopped: bool,
}

impl StopFilter {
    pub(super) fn new(mut sequences: Vec<String>) -> Self {
        sequences.retain(|sequence| !sequence.is_empty());
        Self { sequences, ..Self::default() }
    }

    fn first_in(&self, text: &str) -> Option<usize> {
        self.sequences.iter().filter_map(|sequence| text.find(sequence)).min()
    }

    /// What can be shown now.
    pub(super) fn pass(&mut self, piece: &str) -> String {
        if self.has_stopped {
            return String::new();
        }
        self.held.push_str(piece);
        if let Some(at) = self.first_in(&self.held) {
            self.held.truncate(at);
            self.has_stopped = true;
            return self.rest();
        }
        let longest = self.sequences.iter().map(String::len).max().unwrap_or(1);
        let kept = self
            .held
            .split_off(self.held.floor_char_boundary(self.held.len().saturating_sub(longest - 1)));
        std::mem::replace(&mut self.held, kept)
    }

    /// What was held back.
    pub(super) fn rest(&mut self) -> String {
        std::mem::take(&mut self.held)
    }

    /// Cuts the whole reply where its stream is cut.
    pub(super) fn cut(&self, reply: &mut Reply) {
        let mut filter = Self::new(self.sequences.clone());
        let mut text = String::new();
        for content in &reply.content {
            if let Content::Text(piece) = content {
                text += &filter.pass(piece);
            }
        }
        if filter.has_stopped {
            reply.content = vec![Content::Text(text)];
            reply.finish = Finish::Complete;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sequence_is_found_wherever_the_stream_is_cut() {
        for (text, shown) in [("부산 EN END tail 끝", "부산 EN "), ("부산 EN", "부산 EN")]
        {
            for (at, _) in text.char_indices() {
                let mut filter = StopFilter::new(vec!["END".into(), "끝".into(), String::new()]);
                let passed = filter.pass(&text[..at]) + &filter.pass(&text[at..]);
                assert_eq!(passed + &filter.rest(), shown);
            }
        }
    }
}
