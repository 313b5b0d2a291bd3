//! Equations on one line, as people type them: `(a+b)/2`, `x^2`, `√(y)`.

use super::xml::{Element, Node};

/// An equation of Word or PowerPoint (OMML).
pub(super) fn office(node: Node<'_, '_>) -> String {
    let part = |name: &str| node.child(name).map(office).unwrap_or_default();
    let each = |name: &'static str| node.all(name).map(office).collect::<Vec<_>>();
    let property = |name: &str| node.child(&format!("{}Pr", node.name()))?.value(name);
    match node.name() {
        "t" => node.all_text(),
        "del" => String::new(),
        "f" if property("type") == Some("noBar") => format!("{}; {}", part("num"), part("den")),
        "f" => fraction(&part("num"), &part("den")),
        "sSup" | "sSub" | "sSubSup" => scripts(&part("e"), &part("sub"), &part("sup")),
        "sPre" => scripts("", &part("sub"), &part("sup")) + " " + &part("e"),
        "limLow" => scripts(&part("e"), &part("lim"), ""),
        "limUpp" => scripts(&part("e"), "", &part("lim")),
        "rad" => root(&part("e"), &part("deg")),
        "nary" => scripts(property("chr").unwrap_or("∫"), &part("sub"), &part("sup")) + &part("e"),
        "func" => format!("{} {}", part("fName"), part("e")),
        "acc" => part("e") + property("chr").unwrap_or("\u{302}"),
        "bar" => grouped(&part("e")) + "\u{305}",
        "d" => {
            let inside = each("e").join(property("sepChr").unwrap_or("|"));
            [property("begChr").unwrap_or("("), &inside, property("endChr").unwrap_or(")")].concat()
        }
        "m" => format!("[{}]", each("mr").join("; ")),
        "mr" => each("e").join(", "),
        "eqArr" => each("e").join("; "),
        "oMathPara" => each("oMath").join("\n"),
        _ => node.elements().map(office).collect(),
    }
}

/// An equation of OpenDocument, EPUB or HTML.
pub(super) fn mathml(node: Node<'_, '_>) -> String {
    let parts: Vec<String> = node.elements().map(mathml).collect();
    let part = |index: usize| parts.get(index).map_or("", String::as_str);
    match node.name() {
        "mi" | "mn" | "mo" | "mtext" | "ms" => node.all_text().trim().to_owned(),
        "annotation" | "annotation-xml" | "mphantom" => String::new(),
        "mfrac" => fraction(part(0), part(1)),
        "msup" | "mover" => scripts(part(0), "", part(1)),
        "msub" | "munder" => scripts(part(0), part(1), ""),
        "msubsup" | "munderover" => scripts(part(0), part(1), part(2)),
        "msqrt" => root(&parts.concat(), ""),
        "mroot" => root(part(0), part(1)),
        "mfenced" => format!("({})", parts.join(", ")),
        "mtable" => format!("[{}]", parts.join("; ")),
        "mtr" => parts.join(", "),
        "mspace" => " ".into(),
        _ => parts.concat(),
    }
}

/// The spaces keep `1½` from becoming `11/2`.
pub(super) fn fraction(numerator: &str, denominator: &str) -> String {
    format!(" {}/{} ", grouped(numerator), grouped(denominator))
}

pub(super) fn scripts(base: &str, lower: &str, upper: &str) -> String {
    let mut written = if base.contains('/') { grouped(base) } else { base.to_owned() };
    for (sign, script) in [('_', lower), ('^', upper)] {
        if !script.trim().is_empty() {
            written += &format!("{sign}{}", grouped(script));
        }
    }
    written + " "
}

pub(super) fn root(radicand: &str, degree: &str) -> String {
    match degree.trim() {
        "" => format!("√({})", radicand.trim()),
        degree => format!("({})^(1/{})", radicand.trim(), grouped(degree)),
    }
}

fn grouped(term: &str) -> String {
    let term = term.trim();
    let is_one_term = term.chars().count() == 1 || term.chars().all(|c| c.is_ascii_digit());
    if is_one_term { term.to_owned() } else { format!("({term})") }
}
