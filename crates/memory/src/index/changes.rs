//! Finds the later messages that change what an excerpt says.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::entry::Piece;
use super::evidence::Row;
use super::meaning::Centre;
use super::rank::Hit;
use super::terms::{self, Term};

/// Words that announce a change. Stored text has a term for each pair of Korean characters.
const ENGLISH_CUES: &str = "moved relocated switched swapped changed replaced traded sold quit \
    stopped cancelled canceled rescheduled postponed pushed instead anymore longer now nowadays new \
    started joined left resigned upgraded renamed raised lowered increased dropped transferred \
    promoted retired graduated broke actually correction update became gave migrated shifted converted closed opened began ended finished extended reduced revised updated scrap nevermind";
const KOREAN_CUES: &str = "바꿨 바뀌 바꾸 바꿔 옮겼 옮기 옮겨 이사 이직 변경 그만 끊었 팔았 팔고 취소 미뤄 미뤘 \
    연기 당겨 당겼 대신 이제 새로 시작 퇴사 입사 출근 갈아 올랐 올렸 올라 내렸 줄였 늘렸 늘었 헤어 졸업 승진 정정 \
    사실 부터 요즘 입학 전학 해지 가입 교체 늘리 줄여 열었 닫았 옮김 됐어";
/// A message with a cue needs to be only this close, since a change seldom repeats the old words.
const LEAST_WITH_CUE: f32 = SHARED_KEYWORD;
const LEAST_WITHOUT_CUE: f32 = 0.75;
const SHARED_KEYWORD: f32 = 0.15;
const MAX_CHANGES: usize = 3;
/// Another change must come this near to the best.
const MARGIN: f32 = 0.2;

static CUES: LazyLock<HashSet<Term>> = LazyLock::new(|| {
    let words = ENGLISH_CUES.split_whitespace().chain(KOREAN_CUES.split_whitespace()).chain(["새"]);
    words.filter_map(|word| terms::of_text(word).first().copied()).collect()
});

static FIRST_DAY: LazyLock<Vec<Term>> = LazyLock::new(|| terms::of_text("first day"));

fn has_cue(piece: &Piece) -> bool {
    piece.terms.iter().any(|term| CUES.contains(term))
        || piece.terms.windows(2).any(|pair| pair == *FIRST_DAY)
}

/// The rows, with their pieces, that may change what `hit` says. `source` is the hit's own row.
pub(super) fn of<'r, 'a>(
    hit: &Hit,
    source: &Row<'_>,
    rows: &'r [Row<'a>],
    centre: &Centre,
) -> Vec<(&'r Row<'a>, usize)> {
    let (serial, said) = source.stored;
    let probe = centre.probe_at(hit.gist.clone());
    let mut scored = Vec::new();
    for row in rows {
        let (later_serial, later) = row.stored;
        if (later.at, later_serial) <= (said.at, serial) || !later.is_persons || later.only_asks {
            continue;
        }
        let piece = row.evidence.piece as usize;
        let likeness = probe.similarity(&later.pieces[piece].meaning);
        let keyword = if row.evidence.coverage > 0.1 { SHARED_KEYWORD } else { 0.0 };
        let score = likeness.max(row.evidence.similarity) + keyword;
        let is_change = score >= LEAST_WITH_CUE && has_cue(&later.pieces[piece]);
        if is_change || (likeness >= LEAST_WITHOUT_CUE && keyword > 0.0) {
            scored.push((score, row, piece));
        }
    }
    // Of equals, the newest is the one that holds.
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.stored.1.at.cmp(&a.1.stored.1.at)));
    let best = scored.first().map_or(0.0, |(score, ..)| *score);
    let near = scored.into_iter().take(MAX_CHANGES).filter(|(score, ..)| *score >= best - MARGIN);
    near.map(|(_, row, piece)| (row, piece)).collect()
}
