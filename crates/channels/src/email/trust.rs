//! Decides from its headers whether a mail may be answered. Its signature is checked separately.

use mail_parser::Message;

/// Each of these headers marks the mail of a list or a program.
const AUTOMATIC_HEADERS: [&str; 5] =
    ["list-id", "list-unsubscribe", "x-autoreply", "x-autorespond", "x-failed-recipients"];
const AUTOMATIC_MAILBOXES: [&str; 5] =
    ["mailer-daemon", "postmaster", "noreply", "no-reply", "do-not-reply"];

/// Gives the sender's address in lowercase, or the reason why the mail gets no answer.
pub(super) fn sender(
    mail: &Message<'_>,
    own_address: &str,
    trusted_server: Option<&str>,
) -> Result<String, &'static str> {
    let values = |wanted: &'static str| {
        let named = mail.headers_raw().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted));
        named.map(|(_, value)| value.trim().to_lowercase())
    };
    let senders: Vec<_> =
        mail.from().iter().flat_map(|from| from.iter()).filter_map(|from| from.address()).collect();
    let ([sender], 1) = (&senders[..], values("from").count()) else {
        return Err("it has no one sender");
    };
    // A signature covers the last of each, so an added one could be read in its place.
    if ["subject", "content-type", "message-id"].into_iter().any(|name| values(name).count() > 1) {
        return Err("it has a header twice");
    }
    let sender = sender.to_lowercase();
    let (mailbox, domain) = sender.rsplit_once('@').ok_or("it has no one sender")?;
    let is_automatic = sender.eq_ignore_ascii_case(own_address)
        || AUTOMATIC_MAILBOXES.contains(&mailbox)
        || AUTOMATIC_HEADERS.into_iter().any(|name| values(name).next().is_some())
        || values("auto-submitted").any(|value| value != "no")
        || values("precedence")
            .any(|value| ["bulk", "list", "junk", "auto_reply"].contains(&&*value))
        || values("return-path").any(|value| value == "<>")
        || values("content-type").any(|value| value.starts_with("multipart/report"));
    if is_automatic {
        return Err("it is automatic");
    }
    // If the receiving server adds no such header, the first one is the sender's own. So this check
    // can refuse a mail, but cannot prove it genuine.
    let results = Vec::from_iter(values("authentication-results"));
    if trusted_server.is_some_and(|server| !vouches(&results, &server.to_lowercase(), domain)) {
        return Err("trusted_server does not vouch for its sender");
    }
    Ok(sender)
}

/// Comments and quoted strings hold the sender's own words, so they are removed.
fn without_comments(header: &str) -> String {
    let mut kept = String::new();
    let mut depth = 0_u32;
    let mut in_quotes = false;
    let mut characters = header.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' if depth == 0 => in_quotes = !in_quotes,
            _ if in_quotes => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => kept.push(character),
            _ => {}
        }
    }
    kept
}

/// Whether the server reports that DMARC, DKIM or SPF passed for exactly this domain (RFC 8601).
///
/// Fastmail writes several headers, from one of many hosts, and only the last is about these. So the
/// server's first header that is about them decides.
fn vouches(headers: &[String], server: &str, domain: &str) -> bool {
    for (at, header) in headers.iter().enumerate() {
        let header = without_comments(header);
        let name = header.split([';', ' ', '\t', '\r', '\n']).find(|word| !word.is_empty());
        let name = name.unwrap_or_default();
        // Exchange leaves its name out.
        let is_nameless = at == 0 && name.contains('=');
        if !is_nameless && name != server && !name.ends_with(&format!(".{server}")) {
            return false;
        }
        let mut methods = header.split(';').filter_map(|result| result.split('=').next());
        if methods.any(|method| ["dmarc", "dkim", "spf", "none"].contains(&method.trim())) {
            return has_passed(&header, domain);
        }
    }
    false
}

fn has_passed(header: &str, domain: &str) -> bool {
    header.split(';').map(str::split_whitespace).any(|mut words| {
        let properties: &[&str] = match words.next() {
            Some("dmarc=pass") => &["header.from"],
            Some("dkim=pass") => &["header.d", "header.i"],
            Some("spf=pass") => &["smtp.mailfrom"],
            _ => &[],
        };
        let mut pairs = words.filter_map(|word| word.split_once('='));
        pairs.any(|(name, value)| {
            properties.contains(&name) && value.rsplit('@').next() == Some(domain)
        })
    })
}

#[cfg(test)]
mod tests {
    use mail_parser::MessageParser;

    use super::*;

    const FROM: &str = "From: Writer <WRITER@example.org>";

    fn check(headers: &str, trusted_server: Option<&str>) -> Result<String, &'static str> {
        let raw = format!("{headers}\n\n").replace('\n', "\r\n");
        let mail = MessageParser::new().parse_headers(&raw).unwrap();
        sender(&mail, "bot@example.org", trusted_server)
    }

    #[test]
    fn a_mail_needs_one_sender_and_no_repeated_header() {
        assert_eq!(check(FROM, None).unwrap(), "writer@example.org");
        for (headers, reason) in [
            ("Subject: Hello".into(), "it has no one sender"),
            (format!("{FROM}, other@example.org"), "it has no one sender"),
            (format!("From: other@example.org\n{FROM}"), "it has no one sender"),
            (format!("Subject: a\n{FROM}\nsubject: b"), "it has a header twice"),
        ] {
            assert_eq!(check(&headers, None), Err(reason), "{headers}");
        }
    }

    #[test]
    fn automatic_mail_is_not_answered() {
        for headers in [
            "From: bot@example.org".into(),
            "From: MAILER-DAEMON@example.org".into(),
            format!("{FROM}\nAuto-Submitted: auto-replied"),
            format!("{FROM}\nList-Id: <news.example.org>"),
            format!("{FROM}\nPrecedence: bulk"),
            format!("{FROM}\nReturn-Path: <>"),
        ] {
            assert_eq!(check(&headers, None), Err("it is automatic"), "{headers}");
        }
        assert!(check(&format!("{FROM}\nAuto-Submitted: no"), None).is_ok());
    }

    #[test]
    fn a_trusted_server_must_vouch_for_the_senders_own_domain() {
        for (results, is_trusted) in [
            ("mx; dmarc=pass (p=reject) header.from=example.org", true),
            ("mx; spf=none;\tdkim=pass header.i=@example.org", true),
            ("other; dmarc=pass header.from=example.org", false),
            ("mx; dkim=pass header.d=other.example", false),
            ("mx; spf=fail (x; dmarc=pass header.from=example.org )", false),
            ("mx; none\nAuthentication-Results: mx; dmarc=pass header.from=example.org", false),
        ] {
            let headers = format!("Authentication-Results: {results}\n{FROM}");
            assert_eq!(check(&headers, Some("MX")).is_ok(), is_trusted, "{results}");
        }
    }
}
