//! Whether a mail is a person's, as far as its headers tell.

use mail_parser::Message;

/// Any of these marks a list's mail, or a program's.
const AUTOMATIC: [&str; 5] =
    ["list-id", "list-unsubscribe", "x-autoreply", "x-autorespond", "x-failed-recipients"];
const ROBOTS: [&str; 5] = ["mailer-daemon", "postmaster", "noreply", "no-reply", "do-not-reply"];

/// The sender's address in lowercase, or why the mail gets no answer.
pub(super) fn sender(
    mail: &Message<'_>,
    own: &str,
    trusted_server: Option<&str>,
) -> Result<String, &'static str> {
    let all = |wanted: &'static str| {
        let named = mail.headers_raw().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted));
        named.map(|(_, value)| value.trim().to_lowercase())
    };
    let senders: Vec<_> =
        mail.from().iter().flat_map(|from| from.iter()).filter_map(|from| from.address()).collect();
    let ([sender], 1) = (&senders[..], all("from").count()) else {
        return Err("it has no one sender");
    };
    // A signature covers the last of each, and a reader takes the first.
    if ["subject", "content-type", "message-id"].into_iter().any(|name| all(name).count() > 1) {
        return Err("it has a header twice");
    }
    let sender = sender.to_lowercase();
    let (mailbox, domain) = sender.rsplit_once('@').ok_or("it has no one sender")?;
    let is_automatic = sender.eq_ignore_ascii_case(own)
        || ROBOTS.contains(&mailbox)
        || AUTOMATIC.into_iter().any(|name| all(name).next().is_some())
        || all("auto-submitted").any(|value| value != "no")
        || all("precedence").any(|value| ["bulk", "list", "junk", "auto_reply"].contains(&&*value))
        || all("return-path").any(|value| value == "<>")
        || all("content-type").any(|value| value.starts_with("multipart/report"));
    if is_automatic {
        return Err("it is automatic");
    }
    // Where the receiving server writes none, the first is the sender's own, so this only refuses.
    let results = all("authentication-results").next().unwrap_or_default();
    if trusted_server.is_some_and(|server| !vouches(&results, &server.to_lowercase(), domain)) {
        return Err("trusted_server does not vouch for its sender");
    }
    Ok(sender)
}

/// Comments and quoted strings hold the sender's own words, so they are left out.
fn bare(header: &str) -> String {
    let (mut bare, mut depth, mut in_quotes, mut characters) =
        (String::new(), 0_u32, false, header.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' if depth == 0 => in_quotes = !in_quotes,
            _ if in_quotes => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => bare.push(character),
            _ => {}
        }
    }
    bare
}

/// Whether the server reports that DMARC, DKIM or SPF passed for this very domain (RFC 8601).
fn vouches(results: &str, server: &str, domain: &str) -> bool {
    let results = bare(results);
    let mut results = results.split(';').map(str::split_whitespace);
    results.next().and_then(|mut first| first.next()) == Some(server)
        && results.any(|mut words| {
            let properties: &[&str] = match words.next() {
                Some("dmarc=pass") => &["header.from"],
                Some("dkim=pass") => &["header.d", "header.i"],
                Some("spf=pass") => &["smtp.mailfrom"],
                _ => &[],
            };
            let mut values = words.filter_map(|word| word.split_once('='));
            values.any(|(name, value)| {
                properties.contains(&name) && value.rsplit('@').next() == Some(domain)
            })
        })
}
