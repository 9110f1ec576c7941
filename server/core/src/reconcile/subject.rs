//! Finds what a statement is about before its grammar is read: the fact inside a request, and a numbered subject.

use super::{
    lexicon::{Cue, Role},
    request::states_a_fact,
    tokens::{CODE, DATE, Token, Word},
};

/// Leaves out one-off requests, as in "I live in Leeds, find me a dentist", if a statement is left without them.
pub(super) fn without_errands(tokens: Vec<Token>) -> Vec<Token> {
    let mut asking = false;
    let asked = tokens.iter().map(|token| {
        asking = token.cues.has(Cue::Errand) || (asking && !token.cues.has(Cue::Conjunction));
        asking
    });
    let asked: Vec<bool> = asked.collect();
    let rest = tokens.iter().zip(&asked).filter(|(_, asked)| !**asked).map(|(token, _)| token);
    if !states_a_fact(rest) {
        return tokens;
    }
    // The cue itself stays, without its words, so that the classifier knows of the request.
    let kept = |(token, asked): (Token, bool)| match asked {
        true => token.cues.has(Cue::Errand).then(|| Token { cues: token.cues, ..Token::default() }),
        false => Some(token),
    };
    tokens.into_iter().zip(asked).filter_map(kept).collect()
}

/// The opening noun and the number or code that singles out one such thing.
pub(super) fn label(tokens: &[Token]) -> Option<(u64, u64)> {
    let is_number = |word: Word| word.family == CODE || (word.role == Role::Number && word.family != DATE);
    let at = tokens.iter().position(|token| token.word.is_some_and(is_number))?;
    let (before, after) = (&tokens[..at], &tokens[at + 1..]);
    let nouns: Vec<Word> = before.iter().filter_map(|token| token.word).collect();
    let says = |token: &Token| token.cues.any(&[Cue::Copula, Cue::Pivot, Cue::Place, Cue::Speaker, Cue::Must]);
    let counted = before.iter().any(|token| token.cues.has(Cue::Numbered));
    // A number before a unit is an amount: "order 3 boxes" names no order.
    let nothing = Token::default();
    let next = after.first().unwrap_or(&nothing);
    let amount = next.word.is_some_and(|word| word.role == Role::Light && word.family != 0);
    let more = after.iter().any(|token| token.word.is_some_and(|word| word.role != Role::Light));
    let introduces = next.cues.any(&[Cue::Copula, Cue::Pivot, Cue::Conjunction]) && !next.cues.has(Cue::Speaker);
    let plain = nouns.iter().all(|noun| matches!(noun.role, Role::Plain | Role::Name | Role::Light));
    if nouns.is_empty() {
        // Chinese puts the number first: "第3条", "17号发票", "二期工程".
        return ((counted || next.cues.has(Cue::Ordinal)) && more).then_some((0, tokens[at].word?.id));
    }
    let labels = (counted || (plain && introduces && more && before.last()?.word.is_some())) && !amount;
    (labels && nouns.len() <= 3 && !before.iter().any(says)).then_some((nouns.first()?.id, tokens[at].word?.id))
}

#[cfg(test)]
mod tests {
    use super::super::statement::Statement;

    #[test]
    fn a_request_is_left_out_only_when_a_fact_comes_with_it() {
        let words = |text| Statement::parse(text).mentions.len();
        assert_eq!(words("I live in Leeds, find me a good dentist"), words("I live in Leeds"));
        assert_eq!(words("我住在成都，帮我找个牙医"), words("我住在成都"));
        assert!(words("find me a dentist") > 0);
    }

    #[test]
    fn a_number_that_names_a_thing_is_told_from_one_that_measures_it() {
        for text in ["Fact number 3: bees dance", "Build 2204 failed", "Server web-1 runs Debian", "订单8841还没发货"]
        {
            assert!(Statement::parse(text).label.is_some(), "{text}");
        }
        for text in ["The timeout is 30", "rent 950 a month", "I have 2 cats", "体重160斤"] {
            assert!(Statement::parse(text).label.is_none(), "{text}");
        }
    }
}
