//! A turn's report, for a person to read.

use super::turn::Report;
use crate::dollars::dollars;

/// A line for each attachment and note, and then the figures.
pub fn describe(report: &Report) -> String {
    let mut lines = Vec::new();
    for attachment in &report.attachments {
        let detected =
            attachment.detected.as_ref().map(|mime| format!(" ({mime})")).unwrap_or_default();
        let outcome = match &attachment.error {
            Some(error) => format!("not sent: {error}"),
            None if attachment.actions.is_empty() => "sent as it is".into(),
            None => attachment.actions.join("; "),
        };
        lines.push(format!("{}{detected}: {outcome}", attachment.name));
    }
    lines.extend(report.notes.iter().cloned());
    lines.extend(report.evidence.iter().filter_map(|evidence| {
        let file = evidence.file.as_deref().unwrap_or("the message");
        let page = evidence.page.map(|page| format!(", page {page}")).unwrap_or_default();
        Some(format!(
            "Source{}: \"{}\" in {file}{page}",
            evidence.path.replacen('/', " of ", 1),
            evidence.text.as_ref()?
        ))
    }));
    lines.extend(report.citations.iter().map(|citation| {
        let names: Vec<_> =
            citation.title.iter().chain(&citation.url).map(String::as_str).collect();
        format!("The model cites: {}", names.join(", "))
    }));
    if !report.facts.is_empty() {
        lines.push(format!("Profile: {}", report.facts.join(", ")));
    }
    if report.summarized > 0 {
        lines.push(format!("Summary: stands for {} messages", report.summarized));
    }
    lines.extend(report.recalled.iter().map(|found| {
        format!("Recalled: {} in {} (score {:.2})", found.id, found.conversation, found.score)
    }));
    let tokens = report.tokens;
    lines.push(format!(
        "Prompt: about {} tokens (system {}, summary {}, recent {}, recall {}, new {}); {} saved",
        tokens.total(),
        tokens.system,
        tokens.summary,
        tokens.recent,
        tokens.recall,
        tokens.new,
        tokens.saved
    ));
    lines.extend(report.cost_usd.map(|cost| format!("Cost: {}", dollars(cost))));
    let timings: Vec<String> =
        report.timings_ms.iter().map(|(stage, millis)| format!("{stage} {millis} ms")).collect();
    lines.push(format!("Time: {}", timings.join(", ")));
    lines.join("\n")
}
