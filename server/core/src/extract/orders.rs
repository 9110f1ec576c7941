//! Explicit orders about memory: "remember that…" and "forget that…". Rules alone settle these.

use std::ops::Range;

use super::{
    cues::{Cue, Hit, LASTING},
    reading::{Clause, Reading, Role},
};
use crate::text::is_question;

#[derive(Debug, PartialEq)]
pub(super) enum Order {
    /// Keep these words.
    Remember(String),
    /// "Remember that.", of the sentence before.
    RememberPrevious,
    /// "Remember this:", of the sentences after.
    RememberNext,
    /// Retract what these words are about, or with none the latest memory.
    Forget {
        about: String,
        /// What the sentence goes on to say is true instead.
        instead: Option<String>,
    },
}

pub(super) fn order(reading: &Reading) -> Option<Order> {
    forget(reading).or_else(|| remember(reading))
}

/// "Can you remember that I…?" is an order. "Remember where I live?" is not.
fn only_asks(reading: &Reading, order_at: usize) -> bool {
    let clause = reading.clauses.iter().find(|clause| clause.tokens.end > order_at);
    let last = reading.clauses.last().is_some_and(|last| last.tokens.start <= order_at);
    clause.is_some_and(|clause| {
        let polite = clause.cues.has(Cue::Request);
        !polite && (clause.cues.has(Cue::Question) || (last && is_question(reading.sentence())))
    })
}

/// The tokens that an order such as "forget that…" is about.
fn after_order(reading: &Reading, order: Hit) -> Option<Range<usize>> {
    let n = reading.clauses.iter().position(|clause| clause.tokens.end > order.start)?;
    // "Can you forget that I…" turns from asking to telling, which starts a clause.
    let about = match reading.clauses.get(n + 1) {
        Some(next) if next.tokens.start <= order.end => order.end..next.tokens.end,
        _ => order.end..reading.clauses[n].tokens.end,
    };
    let personal = reading.hits.iter().any(|h| h.cue == Cue::Speaker && (order.start..about.end).contains(&h.start));
    let clear = personal || about.is_empty() || points_back(reading, &about);
    let alone = reading.clauses.iter().filter(|clause| clause.role != Role::Aside).count() == 1;
    // "Forget Python, use Go", "忘记密码了" and "忘了带我的钥匙" are not about what is known of the user.
    let meant = match reading.words(order.start..order.end) {
        "忘了" => clear && reading.words(about.clone()).ends_with('吧'),
        "忘记" => clear && !about.is_empty() && !reading.words(about.clone()).ends_with('了'),
        _ if order.end - order.start == 1 => clear && !about.is_empty(),
        _ => clear || alone,
    };
    meant.then_some(about)
}

/// The tokens that an order such as "delete … from your memory" or "把…忘掉" is about, given its second half.
fn before_order(reading: &Reading, order: Hit) -> Option<Range<usize>> {
    if let Some(opening) = reading.find(Cue::Erase).filter(|opening| opening.end <= order.start) {
        return Some(opening.end..order.start);
    }
    // "我住杭州的事，忘了吧" names it first, and "忘了吧" names nothing.
    let first = reading.clauses.iter().find(|clause| clause.role != Role::Aside)?;
    let named = first.cues.has(Cue::Speaker) && reading.words(order.start..order.end).ends_with('吧');
    (named || first.tokens.start == order.start).then_some(first.tokens.start..order.start)
}

/// Whether the tokens say no more than "what I just said".
fn points_back(reading: &Reading, about: &Range<usize>) -> bool {
    reading.hits.iter().any(|hit| hit.cue == Cue::Latest && hit.start <= about.start && hit.end >= about.end)
}

fn forget(reading: &Reading) -> Option<Order> {
    let hit = reading.find(Cue::ForgetThat).or(reading.find(Cue::Forget))?;
    // "忘记我住在哪里。" is an order despite its question word. With 了 it is the user who forgot.
    let orders = reading.sentence().ends_with('。') && !reading.sentence().ends_with("了。");
    if reading.cues.has(Cue::Dismissal) || (only_asks(reading, hit.start) && !orders) {
        return None;
    }
    let about = if hit.cue == Cue::Forget { after_order(reading, hit) } else { before_order(reading, hit) }?;
    let end = about.end.max(hit.end);
    let about = if points_back(reading, &about) { "" } else { reading.words(about) };
    let about =
        [" please", " pls", "这件事", "的事情", "的事", "吧"].iter().fold(about, |a, end| a.trim_end_matches(end));
    let corrects =
        |clause: &&Clause| clause.role == Role::Telling && clause.cues.has(Cue::Speaker) && clause.cues.any(LASTING);
    let correction = reading.clauses.iter().filter(|clause| clause.tokens.start > end).find(corrects);
    Some(Order::Forget { about: about.into(), instead: correction.map(|clause| reading.telling(clause.tokens.start)) })
}

fn remember(reading: &Reading) -> Option<Order> {
    let (leading, trailing) = (reading.find(Cue::Remember), reading.find(Cue::RememberThat));
    let hit = trailing.or(leading)?;
    let in_passing = reading.cues.has(Cue::InPassing)
        && !reading.told.any(LASTING)
        && !reading.told.any(&[Cue::Kin, Cue::Project, Cue::Dated]);
    if in_passing || only_asks(reading, hit.start) {
        return None;
    }
    let asked_after = reading.clauses.iter().any(|clause| clause.tokens.start > hit.end && clause.role == Role::Asking);
    let after =
        if asked_after { reading.telling(hit.end) } else { reading.words(hit.end..reading.tokens.len()).into() };
    let first =
        reading.clauses.iter().find(|clause| clause.role != Role::Aside).map_or(0, |clause| clause.tokens.start);
    let before = reading.words(first..hit.start);
    let told_before =
        reading.clauses.iter().any(|clause| clause.role == Role::Telling && clause.tokens.end < hit.start);
    Some(match (before.is_empty(), after.is_empty()) {
        (true, true) if reading.sentence().ends_with([':', '：']) => Order::RememberNext,
        (true, true) => Order::RememberPrevious,
        (false, true) => Order::Remember(before.into()),
        // "I'm vegan, so remember to leave out the cheese" needs both halves.
        (false, false) if told_before && reading.told.has(Cue::OpensTelling) => {
            Order::Remember(reading.sentence().into())
        }
        (_, false) if after.starts_with("to ") => Order::Remember(reading.sentence().into()),
        (_, false) => Order::Remember(after),
    })
}
