//! Turns a short answer, and the question before it, into a statement in the user's voice.
//!
//! Common forms of question become plain statements, so that they meet the same fact when it is said outright.
//! Any other is put in the first person, with the answer after it.

use super::{
    cues::{Cue, Cues},
    reading::{Reading, Role},
};
use crate::text::{is_question, sentences};

/// A longer reply stands without its question. In bytes, which count about the same in both languages.
const LONGEST_ANSWER: usize = 60;
/// A question that was asked earlier than this, in bytes from the end of its turn, is not the one being answered.
const LOOK_BACK: usize = 400;

pub(super) struct Answer {
    pub content: String,
    /// The cues of the question and the answer together.
    pub cues: Cues,
    /// Whether it only picks one of the options offered for the task in hand.
    pub for_task: bool,
}

pub(super) fn answer(previous: &str, reply: &Reading) -> Option<Answer> {
    let evasive = reply.cues.any(&[Cue::Evasion, Cue::Conversation, Cue::Addressee]);
    let short = reply.span.len() <= LONGEST_ANSWER && !reply.has_role(Role::Asking);
    if evasive || !short || reply.tokens.is_empty() {
        return None;
    }
    let tail = &previous[previous.ceil_char_boundary(previous.len().saturating_sub(LOOK_BACK))..];
    let span = sentences(tail).into_iter().rev().take(3).find(|span| is_question(&tail[span.clone()]))?;
    let question = Reading::new(tail, span, &[]);
    let asked = question.clauses.iter().find(|clause| clause.role == Role::Asking)?;
    let (yes, no) = (reply.find(Cue::Yes), reply.find(Cue::No));
    let polar = no.or(yes).filter(|hit| reply.clauses.iter().any(|clause| clause.tokens.end == hit.end));
    let options = question.cues.has(Cue::Options);
    let for_task =
        question.cues.any(&[Cue::Offer, Cue::Passing, Cue::Conversation]) || !question.cues.has(Cue::Enquiry);
    let stands_alone = polar.is_none() && reply.cues.has(Cue::OpensTelling) && reply.tokens.len() > 3;
    if stands_alone || (for_task && (!options || polar.is_some() || !echoes(&question, reply))) {
        return None;
    }
    let first_told = reply.clauses.iter().find(|clause| clause.role == Role::Telling);
    let start = polar.map(|hit| hit.end).or(first_told.map(|clause| clause.tokens.start))?;
    let (words, polar) = (reply.words(start..reply.tokens.len()), polar.map(|hit| hit.cue == Cue::Yes));
    let asked = asked.tokens.start..question.tokens.len();
    let plain = match (for_task || options || (polar.is_none() && reply.cues.has(Cue::Speaker)), question.is_chinese())
    {
        (true, _) => None,
        (false, true) => chinese(&question, asked.clone(), polar, words),
        (false, false) => english(&first_person(question.words(asked.clone())), polar, words),
    };
    let mark = if question.is_chinese() { "？" } else { "? " };
    let put = if for_task { question.words(asked).to_owned() } else { first_person(question.words(asked)) };
    let content = plain.unwrap_or_else(|| format!("{put}{mark}{}", reply.sentence()));
    Some(Answer { content, cues: Cues(question.cues.0 | reply.cues.0), for_task })
}

/// Whether much of the reply is words of the question, as the pick of an option does.
fn echoes(question: &Reading, reply: &Reading) -> bool {
    reply.tokens.iter().filter(|word| question.tokens.iter().any(|token| token.hash == word.hash)).count() * 3
        >= reply.tokens.len()
}

fn first_person(question: &str) -> String {
    let mut words: Vec<&str> = question.split(' ').collect();
    for n in 0..words.len() {
        let before = n.checked_sub(1).map(|n| words[n].to_ascii_lowercase()).unwrap_or_default();
        words[n] = match (before.as_str(), words[n].to_ascii_lowercase().as_str()) {
            ("are", "you") => {
                words[n - 1] = if n == 1 { "Am" } else { "am" };
                "I"
            }
            ("to" | "for" | "with" | "call" | "address" | "about" | "suits", "you") => "me",
            (_, "you") => "I",
            (_, "i") => "you",
            (_, "your") => "my",
            (_, "yourself") => "myself",
            _ => words[n],
        };
    }
    words.join(" ").replace(['你', '您'], "我")
}

fn english(question: &str, polar: Option<bool>, answer: &str) -> Option<String> {
    let lowered = question.to_ascii_lowercase();
    let after = |opening: &str| lowered.starts_with(opening).then(|| &question[opening.len()..]);
    if let Some(yes) = polar {
        let forms = [("do i ", "I", "I don't"), ("am i ", "I am", "I am not"), ("have i ", "I have", "I have not")];
        let (rest, subject) =
            forms.iter().find_map(|form| Some((after(form.0)?, if yes { form.1 } else { form.2 })))?;
        let rest = if yes { rest.replace("any ", "") } else { rest.to_owned() };
        return Some(format!("{subject} {rest}{}{answer}.", if answer.is_empty() { "" } else { ": " }));
    }
    let answer = ["it's ", "It's ", "its ", "it is ", "It is "].iter().fold(answer, |a, it| a.trim_start_matches(it));
    if let Some(thing) =
        ["what's my ", "what’s my ", "what is my ", "when is my ", "who is my "].into_iter().find_map(after)
    {
        return Some(format!("My {thing} is {answer}."));
    }
    let (at, verb) = [" do i ", " am i "].into_iter().find_map(|verb| Some((lowered.find(verb)?, verb)))?;
    let (asked, rest) = (&lowered[..at], &question[at + verb.len()..]);
    let subject = if verb == " am i " { "I am" } else { "I" };
    let placed =
        ["in ", "at ", "near ", "from ", "on "].iter().any(|word| answer.to_ascii_lowercase().starts_with(word));
    match (asked.split(' ').next()?, rest) {
        ("where", "live" | "based") if !placed => Some(format!("{subject} {rest} in {answer}.")),
        ("where", "work" | "study") if !placed => Some(format!("{subject} {rest} at {answer}.")),
        ("what", "do" | "do for work" | "do for a living") => Some(format!("I work as {answer}.")),
        ("how", _) => Some(format!("{subject} {rest} {answer} {}.", asked.strip_prefix("how many ")?)),
        ("where" | "which" | "what", _) if !placed && rest.split(' ').count() <= 3 => {
            Some(format!("{subject} {rest} {answer}."))
        }
        _ => None,
    }
}

/// A Chinese question has the word order of its answer, so the answer goes where the question word was.
fn chinese(question: &Reading, asked: std::ops::Range<usize>, polar: Option<bool>, answer: &str) -> Option<String> {
    let said = |tokens| first_person(question.words(tokens).trim_end_matches(['吗', '呢', '呀', '啊']));
    match (polar, question.find(Cue::Blank)) {
        (Some(true), None) if question.words(asked.clone()).ends_with('吗') => {
            Some(format!("{}{}{answer}。", said(asked), if answer.is_empty() { "" } else { "，" }))
        }
        (None, Some(blank)) if !question.words(asked.clone()).ends_with('吗') => {
            let (before, after) = (said(asked.start..blank.start), said(blank.end..asked.end));
            let answer = before.chars().next_back().map_or(answer, |last| answer.trim_start_matches(last));
            Some(format!("{before}{}{after}。", answer.trim_end_matches(['吧', '啊', '呀'])))
        }
        _ => None,
    }
}
