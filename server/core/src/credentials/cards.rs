//! Payment card numbers: an issuer's prefix and length, and a valid check digit.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Finding,
    patterns::{any, compile, lead_up},
};

/// Digits in one run, or grouped as cards print them.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?-u)\b[2-6]\d{3}(?:\d{10,15}|(?:[ -]\d{4}){3}(?:[ -]\d{3})?|[ -]\d{6}[ -]\d{4,5})\b"));
static SERIAL: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"(?:^|[^A-Za-z]){}(?:[^A-Za-z,.，。]|(?i-u:number|no\.|is))*$", any("serial"))));

/// The length of four groups of four.
const GROUPED: usize = 19;

pub(super) fn find(text: &str) -> impl Iterator<Item = Finding> {
    NUMBER.find_iter(text).filter_map(|found| {
        // A fifth group may be the security code.
        let without_code = found.as_str().get(..GROUPED);
        let number = [Some(found.as_str()), without_code].into_iter().flatten().find(|number| is_card(number))?;
        let span = found.start()..found.start() + number.len();
        let (before, after) = (&text.as_bytes()[..span.start], &text.as_bytes()[span.end..]);
        // Part of a decimal, a UUID or a phone number.
        let inside = matches!(before, [.., b'0'..=b'9', b'.'] | [.., b'0'..=b'9' | b'a'..=b'f', b'-'] | [.., b'+'])
            || matches!(after, [b'.' | b'-', b'0'..=b'9', ..]);
        (!inside && !SERIAL.is_match(lead_up(text, span.start))).then_some(Finding { span, name: "card number" })
    })
}

fn is_card(number: &str) -> bool {
    let digits: Vec<u32> = number.chars().filter_map(|c| c.to_digit(10)).collect();
    let prefix = digits.iter().take(4).fold(0, |prefix, digit| prefix * 10 + digit);
    // Eighteen digits are left out, because Chinese identity numbers have that many.
    let issued = matches!(
        (prefix, digits.len()),
        (4000..=4999 | 5100..=5599 | 2221..=2720, 16) // Visa, Mastercard
            | (3400..=3499 | 3700..=3799, 15) // American Express
            | (6200..=6299, 16 | 19) // UnionPay
            | (6011 | 6440..=6599 | 3528..=3589 | 2200..=2204, 16) // Discover, JCB, Mir
            | (3000..=3059 | 3600..=3699 | 3800..=3899, 14) // Diners Club
    );
    let luhn =
        digits.iter().rev().enumerate().map(|(i, &digit)| if i % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 });
    issued && luhn.sum::<u32>() % 10 == 0
}
