//! Counts list items as Word does, so that "see clause 3" finds its clause.

use std::collections::{HashMap, HashSet};

use crate::document::numerals::numeral;
use crate::document::xml::{Element, Node};

const LEVELS: usize = 9;
const MAX_PATTERN_CHARACTERS: usize = 100;

#[derive(Default)]
pub(super) struct Numbering {
    lists: HashMap<u32, List>,
    /// Lists with one definition share their counts.
    counts: HashMap<u32, [Option<u32>; LEVELS]>,
    /// The levels of lists that have had an item.
    begun: HashSet<(u32, usize)>,
}

#[derive(Default, Clone)]
struct List {
    definition: u32,
    levels: [Level; LEVELS],
}

#[derive(Default, Clone)]
struct Level {
    start: u32,
    /// Whether the list's first item of this level starts the shared count again.
    restarts: bool,
    style: String,
    /// Such as `%1.%2)`.
    pattern: String,
    is_all_digits: bool,
    /// An item of a level above this one restarts the count. It is the level itself by default.
    restart_above: usize,
    paragraph_style: Option<String>,
}

impl Numbering {
    pub(super) fn read(root: Node<'_, '_>) -> Self {
        let all = || root.all("abstractNum");
        let named: HashMap<_, _> =
            all().filter_map(|it| Some((it.value("styleLink")?, it))).collect();
        let mut definitions = HashMap::new();
        for own in all() {
            let linked = own.value("numStyleLink").and_then(|name| named.get(name));
            let source = linked.copied().unwrap_or(own);
            let mut list =
                List { definition: source.number("abstractNumId").unwrap_or(0), ..List::default() };
            source.all("lvl").for_each(|level| list.define(level));
            definitions.insert(own.get("abstractNumId"), list);
        }
        let lists = root.all("num").filter_map(|node| {
            let mut list = definitions.get(&node.value("abstractNumId"))?.clone();
            for change in node.all("lvlOverride") {
                change.all("lvl").for_each(|level| list.define(level));
                let start = change.value("startOverride").and_then(|start| start.parse().ok());
                let level = change.number("ilvl").and_then(|at| list.levels.get_mut(at as usize));
                if let Some((level, start)) = level.zip(start) {
                    level.start = start;
                    level.restarts = true;
                }
            }
            Some((node.number("numId")?, list))
        });
        Self { lists: lists.collect(), ..Self::default() }
    }

    /// Notes and comments are counted apart from the body.
    pub(super) fn restart(&mut self) {
        self.counts.clear();
        self.begun.clear();
    }

    /// Counts an item, and gives its level and its marker.
    pub(super) fn next(
        &mut self,
        id: u32,
        level: Option<u32>,
        style: Option<&str>,
    ) -> Option<(u8, String)> {
        let list = self.lists.get(&id)?;
        let by_style = || {
            list.levels
                .iter()
                .position(|it| style.is_some() && it.paragraph_style.as_deref() == style)
        };
        let at = level.map(|level| level as usize).or_else(by_style).unwrap_or(0);
        let level = list.levels.get(at)?;
        let counts = self.counts.entry(list.definition).or_default();
        if self.begun.insert((id, at)) && level.restarts {
            counts[at] = None;
        }
        counts[at] = Some(counts[at].map_or(level.start, |count| count.saturating_add(1)));
        for (index, (count, other)) in counts.iter_mut().zip(&list.levels).enumerate() {
            if index < at {
                count.get_or_insert(other.start);
            } else if index > at && at < other.restart_above {
                *count = None;
            }
        }
        if level.style == "bullet" {
            return Some((at as u8, "-".into()));
        }
        let mut marker = level.pattern.clone();
        for (index, (count, other)) in counts.iter().zip(&list.levels).enumerate() {
            let style = if level.is_all_digits { "decimal" } else { &other.style };
            let numeral = numeral(count.unwrap_or(other.start), style);
            marker = marker.replace(&format!("%{}", index + 1), &numeral);
        }
        Some((at as u8, marker))
    }
}

impl List {
    fn define(&mut self, node: Node<'_, '_>) {
        let at = node.number("ilvl").unwrap_or(0) as usize;
        let Some(level) = self.levels.get_mut(at) else { return };
        let format = node.below("numFmt");
        // A custom format is given by example, as in `α, β, γ, ...`.
        let style = format.and_then(|it| it.get("format").or(it.get("val")));
        let pattern = node.value("lvlText").unwrap_or_default();
        *level = Level {
            start: node.value("start").and_then(|start| start.parse().ok()).unwrap_or(0),
            restarts: false,
            style: style.and_then(|it| it.split(',').next()).unwrap_or("decimal").to_owned(),
            pattern: pattern.chars().take(MAX_PATTERN_CHARACTERS).collect(),
            is_all_digits: node.child("isLgl").is_some_and(crate::document::xml::is_on),
            restart_above: node.value("lvlRestart").and_then(|it| it.parse().ok()).unwrap_or(at),
            paragraph_style: node.value("pStyle").map(str::to_owned),
        };
    }
}
