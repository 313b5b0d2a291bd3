//! What a question's own words say about the part of a document that it needs.

use std::sync::LazyLock;

use damda_media::Passage;
use regex::Regex;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants")
}

static PAGES: LazyLock<Regex> = LazyLock::new(|| {
    let numbers = r"[0-9]{1,5}(?:\s*(?:[-–~,]|to|through|and|bis|und|à|et|y|到|至)\s*[0-9]{1,5})*";
    let before = r"(?:^|[^a-z])(?:pages?|pp?\.|slides?|seiten?|folien?|páginas?)|페이지|슬라이드";
    pattern(&format!(
        r"(?:{before})\s*({numbers})|({numbers})\s*(?:페이지|쪽|번째? ?슬라이드|页|頁|ページ)"
    ))
});
static RANGES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([0-9]+)(?:\s*(?:[-–~]|to|through|bis|à|到|至)\s*([0-9]+))?"));
static SECTIONS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:chapter|section|article|appendix|kapitel|chapitre|capítulo) [0-9]+(?:\.[0-9]+)*|제 ?[0-9]+ ?[장조절]|第[0-9]+[章条]",
    )
});
static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:([0-9]{1,2}):)?([0-9]{1,3}):([0-5][0-9])"));

const WHOLE: [&str; 24] = [
    "summar",
    "overview",
    "tl;dr",
    "tldr",
    "key points",
    "main points",
    "takeaways",
    "recap",
    "gist",
    "요약",
    "정리해",
    "핵심 내용",
    "주요 내용",
    "总结",
    "總結",
    "摘要",
    "概括",
    "要約",
    "まとめ",
    "résum",
    "resumen",
    "resumir",
    "zusammenfass",
    "resumo",
];
const OF_THE_TALK: [&str; 12] = [
    "conversation",
    "our chat",
    "this chat",
    "discussion",
    "we discussed",
    "we talked",
    "so far",
    "your answer",
    "대화",
    "对话",
    "會話",
    "会話",
];
const FILES: [&str; 24] = [
    "document",
    "file",
    "pdf",
    "book",
    "report",
    "paper",
    "manual",
    "contract",
    "slides",
    "recording",
    "chapter",
    "page",
    "문서",
    "파일",
    "보고서",
    "책",
    "녹음",
    "文档",
    "文件",
    "文書",
    "資料",
    "dokument",
    "fichier",
    "archivo",
];

/// Whether only all of the document would answer it, as for a summary.
pub(crate) fn asks_for_whole(question: &str) -> bool {
    let question = question.to_lowercase();
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| question.contains(phrase));
    has(&WHOLE) && !has(&OF_THE_TALK)
}

/// Whether it speaks of some file, and so does not mean the last answer.
pub(crate) fn names_a_file(question: &str) -> bool {
    let question = question.to_lowercase();
    FILES.iter().any(|word| question.contains(word))
}

/// The passages of the pages, slides, sheets, sections and times that it names.
pub(crate) fn named_passages(question: &str, passages: &[Passage]) -> Vec<usize> {
    let question = question.to_lowercase();
    let mut ranges = Vec::new();
    for list in PAGES.captures_iter(&question).filter_map(|found| found.get(1).or(found.get(2))) {
        for range in RANGES.captures_iter(list.as_str()) {
            let number = |group: usize| range.get(group)?.as_str().parse::<u32>().ok();
            ranges.extend(number(1).map(|first| first..=number(2).unwrap_or(first)));
        }
    }
    let is_named = |passage: &Passage| {
        let by_number =
            passage.number.is_some_and(|number| ranges.iter().any(|range| range.contains(&number)));
        by_number
            || (passage.place.starts_with("sheet ")
                && question.contains(&passage.place.to_lowercase()))
    };
    let mut named: Vec<usize> =
        (0..passages.len()).filter(|&index| is_named(&passages[index])).collect();
    for name in SECTIONS.find_iter(&question) {
        named.extend(section(name.as_str(), passages));
    }
    for time in CLOCK.captures_iter(&question).filter_map(|time| secs(&time)) {
        let begins_by = |passage: &Passage| {
            let stamp =
                passage.text.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
            stamp
                .and_then(|(stamp, _)| secs(&CLOCK.captures(stamp)?))
                .is_some_and(|start| start <= time)
        };
        named.extend(passages.iter().rposition(begins_by));
    }
    named
}

fn secs(clock: &regex::Captures<'_>) -> Option<u32> {
    let part = |group: usize| clock.get(group)?.as_str().parse::<u32>().ok();
    Some(part(1).unwrap_or(0) * 3600 + part(2)? * 60 + part(3)?)
}

/// From the heading that opens with `name` up to the next one of its level.
fn section(name: &str, passages: &[Passage]) -> std::ops::Range<usize> {
    let opens_with_name = |words: &str| {
        let words = words.to_lowercase();
        words.strip_prefix(name).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut headings = passages
        .iter()
        .enumerate()
        .flat_map(|(index, it)| it.headings.iter().map(move |heading| (index, heading)));
    let Some((start, (level, _))) = headings.find(|(_, (_, words))| opens_with_name(words)) else {
        return 0..0;
    };
    let next = headings.find(|(_, (next, _))| next <= level);
    start..next.map_or(passages.len(), |(index, _)| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pages() -> Vec<Passage> {
        let page = |number: u32| {
            let mut passage = Passage::default();
            passage.number = Some(number);
            passage.text = format!("\n[{}:{}0:00] words", (number - 1) / 6, (number - 1) % 6);
            if number % 10 == 1 {
                passage.headings.push((1, format!("Chapter {}: Pumps", number / 10 + 1)));
            }
            passage
        };
        (1..=150).map(page).collect()
    }

    #[test]
    fn pages_sections_and_times_are_found_by_name() {
        let cases: [(&str, Vec<usize>); 8] = [
            ("What is on Page 120?", vec![119]),
            ("compare pp. 3-5 and 9", vec![2, 3, 4, 8]),
            ("120페이지와 7쪽", vec![6, 119]),
            ("第3页", vec![2]),
            ("What does chapter 1 say?", (0..11).collect()),
            ("What was said at 25:30?", vec![2]),
            ("We sold 120 pages of stamps.", vec![]),
            ("See the webpage 4 you", vec![]),
        ];
        for (question, expected) in cases {
            assert_eq!(named_passages(question, &pages()), expected, "{question}");
        }
    }

    #[test]
    fn a_summary_of_the_conversation_is_not_one_of_the_document() {
        assert!(asks_for_whole("Summarise this") && asks_for_whole("이 문서 요약해 줘"));
        assert!(!asks_for_whole("Summarize our conversation") && !asks_for_whole("Who signed it?"));
    }
}
