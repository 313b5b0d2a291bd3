//! What a schema asks for, from its names, descriptions, types and formats.

use jsonschema::Validator;
use serde_json::{Map, Value};

use crate::label::Label;
use crate::label::Term::{self, *};
use crate::schema::patterns;
use crate::value::pattern;

const MAX_DEPTH: usize = 8;
/// References can make a short schema stand for millions of fields.
const MAX_FIELDS: usize = 500;

// In a description, the text after any of these explains the value or says what it is not.
pattern!(
    EXPLANATION = r"(?i)[(,;:]|\. | - |\s(?:not|e\.g|i\.e|if|when|as|such|null|formatted|in (?:the )?(?:ISO|YYYY|HH|24))\b"
);
pattern!(ALTERNATIVE = r"(?i)\bor\b|/|또는");

const VALUE_KEYWORDS: [&str; 11] = [
    "type",
    "enum",
    "format",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
];
const PARTIES: &[Term] = &[Merchant, Customer, Passenger, Cashier, ShipTo];
const MONEY: &[Term] =
    &[Total, Amount, Price, Tax, Tip, Discount, Fee, Change, Balance, Deposit, Tendered];

/// One place in a schema.
pub(crate) struct Node {
    pub(crate) shape: Shape,
    pub(crate) is_nullable: bool,
    pub(crate) field: Field,
}

pub(crate) enum Shape {
    /// Each property's name, whether it is required, and what it holds.
    Object(Vec<(String, bool, Node)>),
    List(Box<Node>),
    Constant(Value),
    Single,
    /// Past the limits on depth and size.
    Unknown,
}

/// The form in which a value is looked for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Kind {
    Money,
    /// Any other number.
    Count,
    Date,
    DateTime,
    Time,
    Currency,
    Email,
    Phone,
    /// An invoice's number, a seat, a booking reference.
    Code,
    Text,
    Flag,
    Choice(Vec<Value>),
}

/// One value that is wanted.
#[derive(Clone)]
pub(crate) struct Field {
    pub(crate) kind: Kind,
    /// Whether the value is a JSON number.
    pub(crate) is_numeric: bool,
    /// Its name, its title and the alternatives in its description. The most specific comes first.
    pub(crate) names: Vec<Label>,
    /// What the whole schema is about.
    pub(crate) subject: Label,
    /// The description as it was written.
    pub(crate) description: String,
    validator: Option<Validator>,
}

impl Field {
    /// A field that a question asks for.
    pub(crate) fn asked(name: Label) -> Self {
        Self {
            kind: kind_by_name(&name).unwrap_or(Kind::Text),
            is_numeric: false,
            names: vec![name],
            subject: Label::default(),
            description: String::new(),
            validator: None,
        }
    }

    /// Returns the first of its names that has a term of the lexicon.
    pub(crate) fn name(&self) -> &Label {
        self.names.iter().find(|name| !name.terms.is_empty()).unwrap_or(&self.names[0])
    }

    /// The same field under another name.
    pub(crate) fn called(&self, name: Label) -> Self {
        Self { names: vec![name], ..self.clone() }
    }

    pub(crate) fn mentions(&self, terms: &[Term]) -> bool {
        self.names.iter().any(|name| name.has_any(terms))
    }

    pub(crate) fn takes(&self, value: &Value) -> bool {
        self.validator.as_ref().is_none_or(|validator| validator.is_valid(value))
    }
}

impl Node {
    pub(crate) fn of(schema: &Value) -> Self {
        let subject = Label::of(schema["title"].as_str().unwrap_or_default());
        let mut reader = Reader { root: schema, subject, fields_left: MAX_FIELDS };
        reader.node(schema, "", &Label::default(), 0)
    }

    /// Returns its scalar fields, except for those inside lists.
    pub(crate) fn fields(&self) -> Vec<&Field> {
        match &self.shape {
            Shape::Object(properties) => {
                properties.iter().flat_map(|(.., node)| node.fields()).collect()
            }
            Shape::Single => vec![&self.field],
            _ => Vec::new(),
        }
    }
}

struct Reader<'a> {
    root: &'a Value,
    subject: Label,
    fields_left: usize,
}

impl Reader<'_> {
    fn node(&mut self, schema: &Value, key: &str, parent: &Label, depth: usize) -> Node {
        let mut keywords = Map::new();
        let mut is_nullable = false;
        self.flatten(schema, &mut keywords, &mut is_nullable, &mut 32);
        let schema = Value::Object(keywords);
        let has_type = |wanted: &str| has_type(&schema, wanted);
        is_nullable |= has_type("null") || listed(&schema["enum"]).contains(&Value::Null);
        self.fields_left = self.fields_left.saturating_sub(1 + listed(&schema["enum"]).len() / 200);
        let mut field = self.field(&schema, key, parent);
        let shape = if depth > MAX_DEPTH || self.fields_left == 0 {
            Shape::Unknown
        } else if let Some(constant) = schema.get("const") {
            Shape::Constant(constant.clone())
        } else if has_type("object") || schema["properties"].is_object() {
            let parent = if depth == 0 { Label::default() } else { Label::of(key) };
            let properties = schema["properties"].as_object().into_iter().flatten();
            let properties = properties.take(MAX_FIELDS).map(|(name, inner)| {
                let is_required =
                    listed(&schema["required"]).iter().any(|required| required == name);
                (name.clone(), is_required, self.node(inner, name, &parent, depth + 1))
            });
            Shape::Object(properties.collect())
        } else if has_type("array") {
            Shape::List(Box::new(self.node(&schema["items"], "", &Label::default(), depth + 1)))
        } else {
            // Only these keywords are checked here. The complete value is checked against the whole
            // schema at the end.
            let own =
                VALUE_KEYWORDS.iter().filter_map(|&name| Some((name, schema.get(name)?.clone())));
            field.validator = patterns::small_options().build(&own.collect()).ok();
            Shape::Single
        };
        Node { shape, is_nullable, field }
    }

    /// Gathers the keywords behind references and `allOf`. Of alternatives, it takes the first that
    /// is not null.
    fn flatten(
        &self,
        schema: &Value,
        into: &mut Map<String, Value>,
        is_nullable: &mut bool,
        steps: &mut u32,
    ) {
        let Some(keywords) = schema.as_object() else { return };
        let Some(left) = steps.checked_sub(1) else { return };
        *steps = left;
        let mut inner = Vec::new();
        for (keyword, value) in keywords {
            match (keyword.as_str(), into.get_mut(keyword), value) {
                ("$ref", _, Value::String(place)) => {
                    inner
                        .extend(place.strip_prefix('#').and_then(|place| self.root.pointer(place)));
                }
                ("allOf", ..) => inner.extend(listed(value)),
                ("anyOf" | "oneOf", ..) => {
                    let is_null = |branch: &&Value| branch["type"] == "null";
                    *is_nullable |= listed(value).iter().any(|branch| is_null(&branch));
                    inner.extend(listed(value).iter().find(|branch| !is_null(branch)));
                }
                ("$defs" | "definitions" | "$id" | "$schema", ..) => {}
                ("properties", Some(Value::Object(known)), Value::Object(more)) => {
                    known.extend(more.clone())
                }
                ("required", Some(Value::Array(known)), Value::Array(more)) => {
                    known.extend(more.clone())
                }
                (_, Some(_), _) => {}
                (_, None, _) => drop(into.insert(keyword.clone(), value.clone())),
            }
        }
        inner.into_iter().for_each(|schema| self.flatten(schema, into, is_nullable, steps));
    }

    fn field(&self, schema: &Value, key: &str, parent: &Label) -> Field {
        let text = |keyword: &str| schema[keyword].as_str().unwrap_or_default();
        let description = text("description");
        let summary = EXPLANATION.split(description).next().unwrap_or_default();
        let texts = [key, text("title")].into_iter().chain(ALTERNATIVE.split(summary).take(4));
        // `name` in `vendor` is the vendor's name, but `tax` in `totals` is just the tax.
        let within_parent = |name: Label| {
            let is_party = parent.has_any(PARTIES) || parent.has_any(&[Departure, Arrival]);
            if is_party || name.is_within(&[Name, Number, Date, Time, Amount, Rate, Type]) {
                name.joined(parent)
            } else {
                name
            }
        };
        let mut names: Vec<Label> =
            texts.map(Label::of).filter(|name| !name.is_empty()).map(within_parent).collect();
        if names.is_empty() {
            names.push(Label::default());
        }
        let is_numeric = has_type(schema, "number") || has_type(schema, "integer");
        let mut known = names.iter().filter(|name| !name.terms.is_empty());
        let by_name = known.next().and_then(|first| match kind_by_name(first) {
            None if !first.has_any(PARTIES) => known.find_map(kind_by_name),
            kind => kind,
        });
        let kind = match (text("format"), by_name) {
            (_, Some(Kind::Currency)) if !is_numeric => Kind::Currency,
            _ if schema["enum"].is_array() => Kind::Choice(listed(&schema["enum"]).to_vec()),
            _ if has_type(schema, "boolean") => Kind::Flag,
            (_, Some(Kind::Money)) if is_numeric => Kind::Money,
            _ if is_numeric && names[0].has_any(&[Cash, Paid, Due, Shipping]) => Kind::Money,
            _ if is_numeric => Kind::Count,
            ("date", _) => Kind::Date,
            ("date-time", _) => Kind::DateTime,
            ("time", _) => Kind::Time,
            ("email", _) => Kind::Email,
            (_, by_name) => by_name.unwrap_or(Kind::Text),
        };
        Field {
            kind,
            is_numeric,
            names,
            subject: self.subject.clone(),
            description: description.to_owned(),
            validator: None,
        }
    }
}

fn kind_by_name(name: &Label) -> Option<Kind> {
    let kinds: [(&[Term], Kind); 10] = [
        (&[Currency], Kind::Currency),
        (&[Email], Kind::Email),
        (&[Phone, Fax], Kind::Phone),
        (&[Date], Kind::Date),
        (&[Time], Kind::Time),
        (&[Quantity, Rate], Kind::Count),
        (&[Number], Kind::Code),
        (&[Name, Type, Place, Address, Terms], Kind::Text),
        (MONEY, Kind::Money),
        (&[Seat, Row, Gate, Platform, Coach, Flight, Table, Vehicle], Kind::Code),
    ];
    if name.has(Date) && name.has(Time) {
        return Some(Kind::DateTime);
    }
    kinds.into_iter().find(|(terms, _)| name.has_any(terms)).map(|(_, kind)| kind)
}

fn has_type(schema: &Value, wanted: &str) -> bool {
    schema["type"] == wanted || listed(&schema["type"]).iter().any(|one| one == wanted)
}

fn listed(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
