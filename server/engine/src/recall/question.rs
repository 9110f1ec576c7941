//! Settles what a recall asks: its query, filled out from earlier turns where it leans on them.

use jiff::{Timestamp, civil::Date};
use recalld_core::{
    context::without_blocks,
    id::ItemId,
    invalid::Invalid,
    message::{Message, Role},
    rank::{Inquiry, Wording, leans_on_context},
    settings::Strength,
    text::{excerpt, is_question},
};

use super::Recall;
use crate::{Engine, error::Result, holdings::Holdings, index::Direction};

/// A follow-up borrows the start of the turns back to the last one of the user's that stands alone.
const MOST_BORROWED: usize = 4;
const BORROWED_BYTES: usize = 240;
/// The turn being answered may be stored already, among the session's last few.
const LATEST_TURNS: usize = 6;

pub(super) struct Question {
    pub inquiry: Inquiry,
    pub direction: Direction,
    pub today: Date,
    pub limit: usize,
    /// Whether to read all that is seen, however much that is.
    pub exhaustive: bool,
    pub strength: Strength,
    /// The stored turns that are the question itself, and would be its own best match.
    pub own_turns: Vec<ItemId>,
}

impl Engine {
    pub(super) fn question(&self, request: &Recall) -> Result<Question> {
        request.check()?;
        let (wording, today, strength, own_turns) = self.read(&request.scope.owner, |held| {
            let today = self.today(held, request);
            let (query, own_turns) = filled_out(held, request, self.clock.now())?;
            Ok((Wording::new(&query, today, held.speakers()), today, held.account.settings.strength, own_turns))
        })?;
        let vector = self.query_vector(&request.scope.owner.tenant, &wording.for_model)?;
        let direction = Direction::new(&self.fitted.calibration.centre(&vector));
        Ok(Question {
            inquiry: Inquiry::new(wording, &vector, &self.fitted.topics),
            direction,
            today,
            limit: request.limit,
            exhaustive: false,
            strength,
            own_turns,
        })
    }
}

fn filled_out(held: &Holdings, request: &Recall, now: Timestamp) -> Result<(String, Vec<ItemId>), Invalid> {
    let place = &request.scope.place;
    let in_session = held.turns(place).rev().take(if place.session.is_some() { LATEST_TURNS } else { 0 });
    let stored: Vec<_> = in_session.filter_map(|entry| entry.item.message()).collect();
    let mut earlier: Vec<(Role, &str)> =
        request.turns.iter().rev().map(|(role, text)| (*role, text.as_str())).collect();
    earlier.retain(|(role, text)| matches!(role, Role::User | Role::Assistant) && !text.trim().is_empty());

    let asked = if request.query.trim().is_empty() {
        let last = earlier.iter().position(|(role, _)| *role == Role::User).or(earlier.first().map(|_| 0));
        let last =
            last.ok_or_else(|| Invalid::new("query", "is blank; give a query, or the latest turns as messages"))?;
        earlier.drain(..=last).next_back().map_or("", |(_, text)| text)
    } else {
        &request.query
    };
    let asked = without_blocks(asked);
    let asked = asked.trim();
    if earlier.is_empty() {
        // A sentence that is hidden from recall must not steer it either.
        let open = stored.iter().filter(|message| !message.passages.iter().any(|passage| held.hides(passage, now)));
        earlier.extend(
            open.filter(|message| matches!(message.role, Role::User | Role::Assistant))
                .map(|message| (message.role, message.content.as_str())),
        );
    }

    let mut parts = vec![asked];
    if leans_on_context(asked) {
        for (role, text) in earlier.into_iter().filter(|(_, text)| text.trim() != asked).take(MOST_BORROWED) {
            parts.push(text.trim());
            if role == Role::User && !leans_on_context(text) {
                break;
            }
        }
    }
    // A borrowed turn would be its own best match, which is of use only if it states something.
    let is_own = |message: &Message| match message.content.trim() {
        text if text == asked => is_question(text) || !request.turns.is_empty() || parts.len() > 1,
        text => {
            parts.contains(&text)
                && message.role == Role::User
                && message.passages.iter().all(|passage| passage.states.is_empty())
        }
    };
    let own_turns = stored.iter().filter(|message| is_own(message)).map(|message| message.id).collect();
    let borrowed = parts[1..].iter().rev().map(|text| excerpt(text, 0..0, BORROWED_BYTES));
    Ok((borrowed.chain([asked.into()]).collect::<Vec<_>>().join("\n"), own_turns))
}
