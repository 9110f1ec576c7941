//! Explicit orders about memory: "remember that…" and "forget that…". Rules alone settle these.

use super::{
    cues::Cue,
    reading::{Reading, Role},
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
    Forget(String),
}

pub(super) fn order(reading: &Reading) -> Option<Order> {
    forget(reading).or_else(|| remember(reading))
}

/// "Can you remember that I…?" is an order. "Remember where I live?" is not.
fn only_asks(reading: &Reading, order_at: usize) -> bool {
    let clause = reading.clauses.iter().find(|clause| clause.tokens.end > order_at);
    let last = reading.clauses.last().is_some_and(|last| last.tokens.start <= order_at);
    clause.is_some_and(|clause| {
        let polite = clause.cues.any(&[Cue::Request, Cue::OpensAsking]);
        !polite && (clause.cues.has(Cue::Question) || (last && is_question(reading.sentence())))
    })
}

fn forget(reading: &Reading) -> Option<Order> {
    let wrapped = reading.find(Cue::ForgetThat);
    let hit = wrapped.or(reading.find(Cue::Forget))?;
    if reading.cues.has(Cue::Dismissal) || only_asks(reading, hit.start) {
        return None;
    }
    let n = reading.clauses.iter().position(|clause| clause.tokens.end > hit.start)?;
    let clause = &reading.clauses[n].tokens;
    let about = match wrapped {
        // "Delete my address from your memory", "把我的地址忘掉": the subject is inside the order.
        Some(_) => reading.hits.iter().find(|h| h.cue == Cue::Speaker && h.start >= clause.start).map_or(0..0, |h| {
            let lead = reading.find(Cue::Forget).filter(|lead| lead.end <= hit.start);
            lead.map_or(h.start, |lead| lead.end)..hit.start
        }),
        // "Forget that I…" reads as a request, so the clause that it is about may be the next.
        None => match reading.clauses.get(n + 1) {
            Some(next) if hit.end >= clause.end && next.tokens.start <= hit.end => hit.end..next.tokens.end,
            _ => hit.end..clause.end,
        },
    };
    let bare = reading.hits.iter().any(|h| h.cue == Cue::Latest && h.start <= about.start && h.end >= about.end);
    // "Forget Python, use Go" and "忘记密码了" are not about what is known of the user.
    let personal = reading.hits.iter().any(|h| h.cue == Cue::Speaker && (hit.start..about.end).contains(&h.start));
    let explicit = hit.end - hit.start > 1 && !reading.words(hit.start..hit.end).starts_with("忘记");
    let alone = reading.clauses.iter().filter(|clause| clause.role != Role::Aside).count() == 1;
    let lapse = reading.words(hit.start..hit.end) == "忘了" && !reading.words(about.clone()).ends_with('吧');
    if lapse || !(bare || personal || about.is_empty() || (explicit && alone)) {
        return None;
    }
    let about = if bare { "" } else { reading.words(about) };
    let about =
        [" please", " pls", "这件事", "的事情", "的事", "吧"].iter().fold(about, |a, end| a.trim_end_matches(end));
    Some(Order::Forget(about.to_owned()))
}

fn remember(reading: &Reading) -> Option<Order> {
    let (leading, trailing) = (reading.find(Cue::Remember), reading.find(Cue::RememberThat));
    let hit = trailing.or(leading)?;
    if only_asks(reading, hit.start) {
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
        (_, false) => Order::Remember(after),
    })
}
