//! Secrets that the text before them announces: assignments, sentences, authorization headers and URLs.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{
    Finding,
    patterns::{any, compile, lead_up, matches},
    value::{Joint, Label, Value, is_stand_in},
};

/// A label and what joins it to its value: `"api_key": `, `--password `, "password for the NAS is ", "密码是".
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let [password, key, token, copula] = ["password", "key", "token", "copula"].map(any);
    compile(&format!(
        r#"(?x) (?<label> (?<password>{password}) | (?<key>{key}) | {token} )
        (?: (?: \\?["'] \]? | \*\* )? (?<assignment> [\ \t]* (?: := | => | [:=：] ) (?: \*\*\ )? [\ \t]* )
          | (?: \ (?: for | of | on | to | at ) (?: \ [A-Za-z0-9@.'_-]{{1,30}} ){{1,4}}? )?
            (?<sentence> (?: \ ? {copula} | 's ) (?: \ *[:：]\ * | \ + ) | \ ? {copula} | :\ + )
          | \  | (?-u:\b) )"#,
    ))
});
static AUTHORIZATION: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"(?ix-u) (?: (?<header> authorization ["']? [:=,\ ]+ ["']? (?: bearer | basic | token ) ) | \b bearer )
        \ + (?<value> [\w.~+/-]{7,} [\w+/-] =* )"#,
    )
});
/// The password runs to the authority's last `@`, since people leave that character unescaped.
static URL: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"://[!$-&*+\-.0-9=@-Z_a-z~]*:(?<value>[!-~&&[^/"'<>\[\],]]+)@[A-Za-z0-9\[]"#));
static CHANGE: LazyLock<Regex> = LazyLock::new(|| compile(&any("change")));
static LOCK: LazyLock<Regex> = LazyLock::new(|| compile(&format!("(?:^|[^A-Za-z]){}(?:$|[^A-Za-z])", any("lock"))));

pub(super) fn find(text: &str) -> impl Iterator<Item = Finding> {
    let mut covered = 0;
    let labelled = matches(&LABEL, text).filter_map(move |groups| {
        // Labels inside a secret are passed over, so that a long one is read once.
        let finding = (groups.get_match().start() >= covered).then(|| after_label(text, &groups))??;
        covered = finding.span.end;
        Some(finding)
    });
    let authorizations = matches(&AUTHORIZATION, text).filter_map(|groups| {
        let value = groups.name("value")?;
        let label = if groups.name("header").is_some() { Label::Header } else { Label::Token };
        label.fits(value.as_str()).then(|| Finding { span: value.range(), name: "authorization" })
    });
    let urls = matches(&URL, text).filter_map(|groups| {
        let value = groups.name("value").filter(|value| !is_stand_in(value.as_str()))?;
        Some(Finding { span: value.range(), name: "password" })
    });
    authorizations.chain(urls).chain(labelled)
}

fn after_label(text: &str, groups: &Captures) -> Option<Finding> {
    let whole = groups.get_match();
    let (label, name) = match (groups.name("password"), groups.name("key")) {
        (Some(_), _) => (Label::Password, "password"),
        (_, Some(_)) => (Label::Key, "key"),
        _ => (Label::Token, "secret"),
    };
    // Where the match ends in an ASCII letter, the "value" may be the rest of a word, as in "tokenizer".
    let inside_word = whole.as_str().ends_with(|c: char| c.is_ascii_alphabetic());
    // "I changed my password to X" gives it away, and "my password to Gmail" does not.
    let label_end = groups.name("label")?.end();
    let changed = text[label_end..].starts_with(" to ") && CHANGE.is_match(lead_up(text, whole.start()));
    let joint = match groups.name("assignment").map(|joint| joint.as_str()) {
        _ if changed => Joint::Sentence,
        Some("=") => Joint::Equals,
        Some(_) => Joint::Assignment,
        None if inside_word => return None,
        None if groups.name("sentence").is_some() => Joint::Sentence,
        None => Joint::Adjacent,
    };
    let value = Value::read(text, if changed { label_end + " to ".len() } else { whole.end() });
    let door_code = || value.text.bytes().all(|b| b.is_ascii_digit()) && LOCK.is_match(lead_up(text, whole.start()));
    (value.is_secret(label, joint) && !door_code()).then(|| Finding { span: value.span(), name })
}
