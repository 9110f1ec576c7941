//! Whether what an LLM wrote follows from its sources.
//!
//! It may choose, join and reorder their words, and add only those that say nothing. So no name, number or fact can
//! come from anywhere else. Each of its clauses must also keep the subject, the side and the mood of the clauses that
//! it draws on.

use std::{cmp::Reverse, sync::LazyLock};

use recalld_core::text::{Term, is_han, is_question, sentences, terms};

use crate::phrases::{Phrases, spaced};

struct Lists {
    joins: Phrases,
    glue: Phrases,
    contrasts: Phrases,
    numbers: Phrases,
    against: Phrases,
    speaker: Phrases,
    others: Phrases,
    refers: Phrases,
    /// Supposed, past and yet to come.
    moods: [Phrases; 3],
}

static LISTS: LazyLock<Lists> = LazyLock::new(|| {
    let files = [include_str!("../../data/grounding-words.en.txt"), include_str!("../../data/grounding-words.zh.txt")];
    let list = |name| Phrases::named(name, files);
    let [joins, glue, contrasts, numbers, against, speaker, others, refers] =
        ["joins", "glue", "contrasts", "numbers", "against", "speaker", "others", "refers"].map(list);
    Lists {
        joins,
        glue,
        contrasts,
        numbers,
        against,
        speaker,
        others,
        refers,
        moods: ["supposed", "past", "future"].map(list),
    }
});

/// Stands for a word such as "from" or "than".
const CONTRAST: &str = "\u{1}";

#[derive(Clone, Copy, PartialEq)]
enum Root {
    Stem(Term),
    /// Chinese is compared by character, since the segmenter cuts the same words differently in other company.
    Character(char),
}

#[derive(Clone, Copy, PartialEq)]
struct Word {
    root: Root,
    is_number: bool,
    /// "From Graz" is not "Graz".
    is_contrasted: bool,
}

#[derive(Clone, Default)]
struct Clause {
    words: Vec<Word>,
    is_against: bool,
    names_speaker: bool,
    is_about_another: bool,
    refers: bool,
    moods: [bool; 3],
}

/// A text, clause by clause.
pub(super) struct Reading(Vec<Clause>);

/// Whether `text` has the words of `quote` in a row, whatever the case and the marks.
pub(super) fn has_quote(text: &str, quote: &str) -> bool {
    let bare = |text: &str| spaced(&text.replace(|c: char| !c.is_alphanumeric(), " "));
    quote.contains(char::is_alphanumeric) && bare(text).contains(&bare(quote))
}

fn words(clause: &str) -> Vec<Word> {
    let marked = LISTS.glue.replace(LISTS.contrasts.replace(clause.to_owned(), &format!(" {CONTRAST} ")), " ");
    let (mut words, mut is_contrasted) = (Vec::new(), false);
    for token in marked.split_whitespace() {
        let character = token.chars().next().filter(|&c| is_han(c)).map(Root::Character);
        is_contrasted |= token == CONTRAST;
        if let Some(root) = character.or_else(|| terms(token).first().copied().map(Root::Stem)) {
            let is_number = token.starts_with(char::is_numeric) || LISTS.numbers.is_in(&format!(" {token} "));
            words.push(Word { root, is_number, is_contrasted: std::mem::take(&mut is_contrasted) });
        }
    }
    words
}

impl Clause {
    /// With no subject of its own, it goes on from the clause `before` it in its sentence.
    fn new(text: &str, before: &Self, in_question: bool) -> Self {
        let is_about_another = LISTS.others.opens(&text.replace(" 的 ", " "));
        let names_speaker = LISTS.speaker.is_in(text);
        let goes_on = !names_speaker && !is_about_another;
        let mut moods = std::array::from_fn(|n| LISTS.moods[n].is_in(text) || (before.moods[n] && goes_on));
        // "If I won, I'd sail" supposes to its end, and "Any snack ideas, I'm vegan?" does not.
        moods[0] |= before.moods[0] && !in_question || (in_question && !LISTS.speaker.opens(text));
        Self {
            words: words(text),
            is_against: LISTS.against.is_in(text) || (goes_on && before.is_against && !before.words.is_empty()),
            names_speaker,
            is_about_another: is_about_another || (goes_on && before.is_about_another),
            refers: LISTS.refers.is_in(text),
            moods,
        }
    }

    /// Each number, with what it counts.
    fn counts(&self) -> impl Iterator<Item = (Word, Option<Word>)> {
        let numbers = self.words.iter().enumerate().filter(|(_, word)| word.is_number);
        numbers.map(|(at, &number)| (number, self.words.get(at + 1).copied()))
    }

    /// A few clauses of `sources` that have all of its words between them, if they take its side and agree in number.
    fn drawn_from<'a>(&self, sources: &'a [Self]) -> Option<Vec<&'a Self>> {
        let (mut missing, mut used) = (self.words.clone(), Vec::new());
        while !missing.is_empty() {
            let shared = |source: &Self| missing.iter().filter(|word| source.words.contains(word)).count();
            let fit =
                |source: &&Self| (shared(source), source.is_against == self.is_against, Reverse(source.words.len()));
            let best = sources.iter().max_by_key(fit).filter(|best| shared(best) > 0)?;
            missing.retain(|word| !best.words.contains(word));
            used.push(best);
        }
        let agrees = self.is_against == used.iter().any(|source| source.is_against)
            && self.counts().all(|count| used.iter().any(|source| source.counts().any(|it| it == count)));
        agrees.then_some(used)
    }
}

impl Reading {
    pub fn of(text: &str) -> Self {
        Self::of_all([text])
    }

    fn of_all<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut clauses = Vec::new();
        for sentence in texts.into_iter().flat_map(|text| sentences(text).into_iter().map(|span| &text[span])) {
            let mut before = Clause::default();
            for clause in LISTS.joins.replace(spaced(sentence), " \n ").split('\n') {
                before = Clause::new(clause, &before, is_question(sentence));
                clauses.extend((before.is_against || !before.words.is_empty()).then(|| before.clone()));
            }
        }
        Self(clauses)
    }

    fn words(&self) -> impl Iterator<Item = &Word> {
        self.0.iter().flat_map(|clause| &clause.words)
    }

    /// From 0 to 1: how many of its words are in `texts`.
    pub fn share_in<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> f32 {
        let other = Self::of_all(texts);
        let shared = self.words().filter(|word| other.words().any(|it| it.root == word.root));
        shared.count() as f32 / self.words().count().max(1) as f32
    }

    /// Whether it speaks of the user, or of someone or something of theirs.
    pub fn is_personal(&self) -> bool {
        self.0.iter().any(|clause| clause.names_speaker || clause.is_about_another)
    }

    /// Whether it has only the words and numbers of `sources`, on the same side. That is enough for a summary.
    pub fn reports<'a>(&self, sources: impl IntoIterator<Item = &'a str>) -> bool {
        let Self(sources) = Self::of_all(sources);
        !self.0.is_empty() && self.0.iter().all(|clause| clause.drawn_from(&sources).is_some())
    }

    /// Whether it can stand as a statement of what `sources` say.
    pub fn follows_from<'a>(&self, sources: impl IntoIterator<Item = &'a str>) -> bool {
        let Self(sources) = Self::of_all(sources);
        let is_kept = |word: &Word| self.words().any(|it| it == word);
        let follows = |clause: &Clause| {
            let Some(used) = clause.drawn_from(&sources) else { return false };
            // Parts of two clauses make a new claim, unless one of them points at the other.
            let is_whole = used.len() == 1
                || used.iter().any(|source| source.refers)
                || used.iter().all(|source| source.words.iter().all(is_kept));
            let is_usurped =
                clause.names_speaker && !clause.is_about_another && used.iter().all(|it| it.is_about_another);
            let keeps_mood = |(n, has): (usize, &bool)| {
                if *has { used.iter().any(|source| source.moods[n]) } else { !used[0].moods[n] }
            };
            // The first word is the subject, or else the verb that says what the rest is to the speaker.
            is_whole
                && !is_usurped
                && clause.moods.iter().enumerate().all(keeps_mood)
                && used.iter().all(|source| is_kept(&source.words[0]))
        };
        !self.0.is_empty() && self.0.iter().all(follows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tidier_wording_follows() {
        for (said, written) in [
            ("ugh well actually im allergic to peanuts lol", "I'm allergic to peanuts."),
            ("My sister is called Ana. She lives in Oslo.", "My sister Ana lives in Oslo."),
            ("Can you suggest a snack, I don't eat pork?", "I do not eat pork."),
            ("I'm vegan and live in Porto.", "I live in Porto."),
            ("I have 3 cats and 2 dogs.", "I have 2 dogs."),
            ("I moved from Graz to Linz.", "I moved to Linz."),
            ("其实我对花生过敏啊", "我对花生过敏。"),
            ("我妹妹叫小雨。她住在杭州。", "我妹妹小雨住在杭州。"),
        ] {
            assert!(Reading::of(written).follows_from([said]), "{written}");
        }
    }

    #[test]
    fn another_word_number_side_subject_mood_or_language_does_not_follow() {
        for (said, written) in [
            ("I'm allergic to peanuts.", "I'm allergic to peanuts and shellfish."),
            ("I visited Paris.", "I live in Paris."),
            ("I have 3 cats and 2 dogs.", "I have 2 cats."),
            ("My budget is 3.5 million.", "My budget is 5.3 million."),
            ("I don't eat pork.", "I eat pork."),
            ("I eat pork.", "I can't eat pork."),
            ("I don't like olives, anchovies and capers.", "I like capers."),
            ("I quit smoking.", "I smoke."),
            ("My sister is vegan and lives in Oslo.", "I live in Oslo."),
            ("Tom is vegan.", "I am vegan."),
            ("She is vegan.", "The user is vegan."),
            ("I like tea but I sell coffee.", "I like coffee."),
            ("I moved from Graz to Linz.", "I moved from Linz to Graz."),
            ("I prefer tea over coffee.", "I prefer coffee."),
            ("Should I move to Berlin?", "I move to Berlin."),
            ("If I won, I'd buy a boat.", "I bought a boat."),
            ("I am a nurse.", "I was a nurse."),
            ("I am a nurse.", "I am a nurse. No, I am not."),
            ("I was a nurse.", "I am a nurse."),
            ("I will move to Rome.", "I moved to Rome."),
            ("I'm vegan.", "I am."),
            ("我对花生过敏。", "I'm allergic to peanuts."),
            ("我不吃猪肉。", "我吃猪肉。"),
            ("我妹妹吃素，住在北京。", "我住在北京。"),
            ("我今年三十岁。", "我今年十三岁。"),
            ("如果我搬到上海就好了。", "我搬到上海。"),
        ] {
            assert!(!Reading::of(written).follows_from([said]), "{written}");
        }
    }

    #[test]
    fn no_text_lends_a_word_that_it_lacks_or_spoils_another_source() {
        let mut random = fastrand::Rng::with_seed(5);
        let bits = ["I ", "she ", "tea ", "likes ", "not ", "12 ", "from ", ", ", ". ", "and ", "我", "茶", "不", "，"];
        for _ in 0..300 {
            let said: String = (0..random.usize(..14)).map(|_| bits[random.usize(..bits.len())]).collect();
            assert!(!Reading::of(&format!("{said} zebra")).reports([said.as_str()]), "{said}");
            assert!(Reading::of("I keep bees.").follows_from([said.as_str(), "I keep bees."]), "{said}");
        }
    }
}
