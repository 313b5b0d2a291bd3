//! Fills a schema with values that are printed in the sources, and with nothing else.

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::evidence::{Evidence, child_path};
use crate::field::{Field, Node, Shape};
use crate::find::{self, Miss, Outcome, Parsed};
use crate::{Locale, Schema, Source};

/// What was found for a schema.
#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct Extraction {
    /// The values that were found. It satisfies the schema if nothing is missing.
    pub value: Value,
    /// The required values that were not found.
    pub missing: Vec<Missing>,
    /// The source of each value.
    pub evidence: Vec<Evidence>,
    /// The choices that were made, and the optional values that were not found.
    pub notes: Vec<String>,
}

/// A value that was not found.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Missing {
    /// Its place, as a JSON Pointer.
    pub path: String,
    /// Why not.
    pub reason: String,
}

impl std::fmt::Display for Missing {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = self.path.strip_prefix('/').unwrap_or("the schema");
        write!(out, "{name} ({})", self.reason)
    }
}

impl Extraction {
    /// Whether any value was found.
    pub fn has_values(&self) -> bool {
        self.evidence.iter().any(|evidence| evidence.found)
    }
}

/// Takes each of the schema's values from the sources. Sources that disagree give no value.
pub fn fill(schema: &Schema, sources: &[Source], locale: &Locale) -> Extraction {
    let root = Node::of(schema.source());
    let parsed: Vec<Parsed> = sources.iter().map(|source| Parsed::new(source, locale)).collect();
    let fields = match &root.shape {
        Shape::List(item) => item.fields(),
        _ => root.fields(),
    };
    let documents: Vec<&Parsed> =
        parsed.iter().filter(|parsed| find::is_expected_kind(parsed, &fields)).collect();
    let absence = match documents[..] {
        _ if sources.iter().all(Source::is_blank) => "no text was read",
        [] => "the text is not of the kind that the schema describes",
        _ => "it is not in the text",
    };
    let mut filler = Filler { absence, found: Extraction::default(), optional: Vec::new() };
    let value = filler.node(&root, "", &documents, &mut |field| in_any(&documents, field));
    let Filler { mut found, optional, .. } = filler;
    found.value = value.unwrap_or(Value::Null);
    if !optional.is_empty() {
        found.notes.push(format!("no value for {}", listed(&optional)));
    }
    if found.missing.is_empty()
        && let Err(problem) = schema.check(found.value.clone())
    {
        let reason = format!("what was found does not satisfy it: {problem}");
        found.missing.push(Missing { path: String::new(), reason });
    }
    found
}

/// Names the values, with each reason once.
pub fn listed(missing: &[Missing]) -> String {
    const MOST: usize = 12;
    let groups =
        missing[..missing.len().min(MOST)].chunk_by(|a, b| a.reason == b.reason).map(|group| {
            let last = &group[group.len() - 1];
            let others = &group[..group.len() - 1];
            let names = others.iter().map(|one| format!("{}, ", one.path.trim_start_matches('/')));
            format!("{}{last}", names.collect::<String>())
        });
    let more = (missing.len() > MOST).then(|| format!("and {} more", missing.len() - MOST));
    groups.chain(more).collect::<Vec<_>>().join(", ")
}

/// An outcome, with the document that it is from.
type Sourced<'a> = (Option<&'a Parsed>, Outcome);

fn in_any<'a>(documents: &[&'a Parsed], field: &Field) -> Sourced<'a> {
    let outcomes: Vec<Outcome> = documents.iter().map(|parsed| find::find(parsed, field)).collect();
    let first = outcomes.iter().position(Result::is_ok).map(|at| documents[at]);
    (first, find::agreed(outcomes))
}

struct Filler {
    /// The reason that is reported for a value that is absent.
    absence: &'static str,
    found: Extraction,
    optional: Vec<Missing>,
}

impl Filler {
    /// The node's value, as far as it was found. `next` is asked for each single value in turn.
    fn node<'a>(
        &mut self,
        node: &Node,
        path: &str,
        documents: &[&'a Parsed],
        next: &mut dyn FnMut(&Field) -> Sourced<'a>,
    ) -> Option<Value> {
        match &node.shape {
            Shape::Constant(value) => Some(value.clone()),
            Shape::Unknown => {
                self.miss(path, Miss::Unclear("the schema is too large or too deep".into()))
            }
            Shape::Single => match next(&node.field) {
                (Some(parsed), Ok(found)) => {
                    self.found.evidence.push(Evidence::at(path, &parsed.document, &found.span));
                    self.found
                        .notes
                        .extend(found.note.filter(|note| !self.found.notes.contains(note)));
                    Some(found.value)
                }
                (_, outcome) => self.miss(path, outcome.err().unwrap_or(Miss::Absent)),
            },
            Shape::Object(properties) => {
                let mut object = Map::new();
                for (name, is_required, inner) in properties {
                    let path = child_path(path, name);
                    let missing_before = self.found.missing.len();
                    let evidence_before = self.found.evidence.len();
                    let mut value = self.node(inner, &path, documents, next);
                    if self.found.missing.len() > missing_before
                        && (inner.is_nullable || !is_required)
                    {
                        self.optional.extend(self.found.missing.drain(missing_before..));
                        self.found.evidence.truncate(evidence_before);
                        value = inner.is_nullable.then_some(Value::Null);
                        self.found
                            .evidence
                            .extend(value.as_ref().map(|_| Evidence::missing(&path)));
                    }
                    object.extend(value.map(|value| (name.clone(), value)));
                }
                Some(Value::Object(object))
            }
            Shape::List(item) => self.list(&node.field, item, path, documents),
        }
    }

    fn list(
        &mut self,
        list: &Field,
        item: &Node,
        path: &str,
        documents: &[&Parsed],
    ) -> Option<Value> {
        let fields = item.fields();
        // A list whose items have an issuer of their own gets one item for each document.
        let is_of_documents = !list.mentions(&[crate::label::Term::Item])
            && fields.iter().any(|field| find::concept(field) == find::Concept::Issuer);
        let mut values = Vec::new();
        for &parsed in documents {
            let lines = match is_of_documents {
                true => Ok(vec![fields.iter().map(|field| find::find(parsed, field)).collect()]),
                false => find::find_lines(parsed, list, &fields),
            };
            let lines = match lines {
                Ok(lines) => lines,
                Err(Miss::Absent) => continue,
                Err(miss) => return self.miss(path, miss),
            };
            for line in lines {
                let mut outcomes = line.into_iter();
                let mut next =
                    |_: &Field| (Some(parsed), outcomes.next().unwrap_or(Err(Miss::Absent)));
                let inner: &[&Parsed] = if is_of_documents { &[parsed] } else { &[] };
                let value = self.node(item, &format!("{path}/{}", values.len()), inner, &mut next);
                values.push(value.unwrap_or(Value::Null));
            }
        }
        if values.is_empty() { self.miss(path, Miss::Absent) } else { Some(Value::Array(values)) }
    }

    fn miss(&mut self, path: &str, miss: Miss) -> Option<Value> {
        let reason = match miss {
            Miss::Absent => self.absence.to_owned(),
            Miss::Unclear(reason) => reason,
        };
        self.found.missing.push(Missing { path: path.to_owned(), reason });
        None
    }
}
