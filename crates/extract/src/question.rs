//! Answers a plain question, such as "What is the total?", from the sources' own words.

use crate::field::{Field, Kind};
use crate::find::{self, Concept, Miss, Parsed};
use crate::label::Label;
use crate::label::Term::*;
use crate::text::compact;
use crate::value::pattern;
use crate::{Evidence, Locale, Source};

const MAX_WORDS: usize = 24;

pattern!(CONJUNCTION = r"(?i)\band\b|[,?]|그리고|[와과랑] ");
// These questions ask for more than a value on the page.
pattern!(
    NO_LOOKUP = r"(?i)^\W*(?:is|are|was|were|do|does|did|should|why|describe|explain|summari[sz]e|translate|write)\b|\b(?:today|now|why)\b|\b(?:my|your) (?:name|phone|address|e-?mail|number|birth)|왜|오늘|지금|(?:내|제|나의|너의) ?(?:이름|전화|주소|번호|생)"
);

/// What a fact is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Topic {
    /// A bill's total.
    Total,
    /// The date of the document.
    Date,
    /// Who issued the bill.
    Issuer,
    /// What has this label, as it is printed; empty if it has none.
    Labelled(String),
}

/// One value that a question asked for.
#[derive(Debug, Clone)]
pub struct Fact {
    /// What it is.
    pub topic: Topic,
    /// The value as it is printed, or a date as `YYYY-MM-DD`.
    pub value: String,
    /// Where it is printed.
    pub evidence: Evidence,
    /// A choice that was made in reading it.
    pub note: Option<String>,
}

/// What the sources say to a question.
#[derive(Debug, Clone)]
pub enum Lookup {
    /// A fact for each part of the question.
    Found(Vec<Fact>),
    /// It asks for an amount, a date or the like that the sources do not give, for this reason if
    /// there is more to say.
    NotFound(Option<String>),
    /// It is not a question that a label answers.
    Open,
}

/// Looks in the first `preferred` sources, unless the question names another by its words.
pub fn look_up(question: &str, sources: &[Source], preferred: usize, locale: &Locale) -> Lookup {
    if question.split_whitespace().count() > MAX_WORDS || NO_LOOKUP.is_match(question) {
        return Lookup::Open;
    }
    let parsed: Vec<Parsed> = sources.iter().map(|source| Parsed::new(source, locale)).collect();
    let mut facts = Vec::new();
    for asked in CONJUNCTION.split(question).map(Label::of).filter(|asked| !asked.is_empty()) {
        let documents: Vec<&Parsed> = parsed.iter().take(preferred).collect();
        let mut lookup = look_up_one(&asked, &documents);
        if matches!(lookup, Lookup::Open) && !asked.words.is_empty() {
            // "The total at Hanbit Mart" names a receipt by words that are printed on it.
            let is_named = |parsed: &&Parsed| {
                let heading: String = parsed
                    .document
                    .cells
                    .iter()
                    .take(12)
                    .map(|cell| compact(cell.text()))
                    .collect();
                asked.words.iter().all(|word| heading.contains(word))
            };
            let named: Vec<&Parsed> = parsed.iter().filter(is_named).collect();
            let rest = Label { words: Vec::new(), ..asked.without(&[Departure]) };
            if !named.is_empty() && !rest.without(&[Receipt, Invoice, Document]).is_empty() {
                lookup = look_up_one(&rest, &named);
            }
        }
        match lookup {
            Lookup::Found(found) => facts.extend(found),
            other => return other,
        }
    }
    if facts.is_empty() { Lookup::Open } else { Lookup::Found(facts) }
}

fn look_up_one(asked: &Label, documents: &[&Parsed]) -> Lookup {
    let mut name = asked.without(&[Document]);
    if !name.has(Number) {
        name = name.without(&[Receipt, Invoice, Ticket]);
    }
    // "Which store is this from?" and "Where did I buy this?" ask for the store.
    let asks_where = name.has(Merchant) || (name.has(Place) && name.has_any(&[Purchase, Paid]));
    if asks_where && name.is_within(&[Place, Purchase, Paid, Merchant, Departure]) {
        name = Label::of("store");
    }
    let field = Field::asked(name);
    let concept = find::concept(&field);
    let outcomes: Vec<_> = documents.iter().map(|parsed| find::find(parsed, &field)).collect();
    let first = outcomes.iter().position(Result::is_ok).map(|at| &documents[at].document);
    let is_figure =
        field.name().is_known() && (field.kind != Kind::Text || concept == Concept::Issuer);
    match (first, find::agreed(outcomes)) {
        (Some(document), Ok(found)) => {
            let label = found.label.as_ref().map(|label| document.text(label).to_owned());
            let topic = match concept {
                Concept::Total => Topic::Total,
                Concept::Issuer => Topic::Issuer,
                _ if field.kind == Kind::Date && !found.is_specific => Topic::Date,
                _ => Topic::Labelled(label.unwrap_or_default()),
            };
            let value = found.value.as_str().map_or_else(|| found.value.to_string(), str::to_owned);
            let evidence = Evidence::at("", document, &found.span);
            Lookup::Found(vec![Fact { topic, value, evidence, note: found.note }])
        }
        (_, Err(Miss::Unclear(reason))) if is_figure => Lookup::NotFound(Some(reason)),
        // A name or a count may be visible in the picture without being printed as on a bill, so
        // such a question stays open.
        _ if is_figure && !matches!(field.kind, Kind::Count | Kind::Text) => Lookup::NotFound(None),
        _ => Lookup::Open,
    }
}
