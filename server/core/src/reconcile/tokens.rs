//! Looks a statement's atoms up in the lexicon, giving the cues and content words that its grammar is read from.

use super::{
    atoms::{Atom, Shape, key},
    lexicon::{Cue, Cues, Entry, LEXICON, Role, Sense, stem},
};

/// The family of resolved dates.
pub(super) const DATE: u64 = 1;
/// The family of addresses, versions and identifiers.
pub(super) const CODE: u64 = 2;

/// A word that carries content.
#[derive(Debug, Clone, Copy)]
pub(super) struct Word {
    /// The same for inflections, synonyms and translations.
    pub id: u64,
    pub role: Role,
    /// Shared by words that are alternatives to each other. Zero for none.
    pub family: u64,
    /// The parts of life that it brings to mind, a bit each.
    pub domains: u64,
    /// How much it says: less for a lone Chinese character or a vague word.
    pub weight: f32,
    /// Whether the lexicon has it, so that it can match across languages.
    pub listed: bool,
    /// For a number, about how many digits it has: 1.4 for 25, and 9 for a phone number.
    pub magnitude: f32,
    spelling: Spelling,
}

/// Enough of a long word to know it again through one slip of the finger. All zero for other words.
#[derive(Debug, Clone, Copy, Default)]
struct Spelling {
    letters: u32,
    first: u8,
    length: u8,
}

impl Word {
    fn new(id: u64, role: Role, family: u64) -> Self {
        let weight = if role == Role::Light { 0.3 } else { 1.0 };
        Self { id, role, family, domains: 0, weight, listed: false, magnitude: 0.0, spelling: Spelling::default() }
    }

    fn of(sense: Sense) -> Self {
        Self { listed: true, domains: sense.domains, ..Self::new(key(sense.concept), sense.role, sense.family) }
    }

    fn number(value: f64) -> Self {
        Self { magnitude: (value.abs() as f32 + 1.0).log10(), ..Self::new(key(value.to_bits()), Role::Number, 0) }
    }

    /// Whether the two are one word, or one is likely a typing slip for the other.
    pub fn matches(&self, other: &Self) -> bool {
        let (a, b) = (self.spelling, other.spelling);
        self.id == other.id
            || (a.first == b.first
                && a.first != 0
                && !(self.listed && other.listed)
                && a.length.abs_diff(b.length) <= 1
                && (a.letters ^ b.letters).count_ones() <= u32::from(a.length != b.length))
    }
}

#[derive(Debug, Default)]
pub(super) struct Token {
    pub cues: Cues,
    pub word: Option<Word>,
    /// The lexicon's name for the word.
    pub concept: &'static str,
}

pub(super) fn tokens(atoms: &[Atom]) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::with_capacity(atoms.len());
    let mut at = 0;
    while let Some(atom) = atoms.get(at) {
        let previous = tokens.last().and_then(|token| token.word).map(|word| word.role);
        let counted = previous == Some(Role::Number);
        let after_verb = at > 0 && matches!(&*atoms[at - 1].text, "了" | "有" | "养");
        let opens_sentence = at == 0 || atoms[at - 1].shape == Shape::Pause;
        let phrase = opening_phrase(&atoms[at..]);
        // "一点" is "a little", except in "下午一点".
        let is_hour = atoms.get(at + 1).is_some_and(|next| next.text == "点") && previous == Some(Role::Setting);
        let number = numeral(&atoms[at..if is_hour { at + 1 } else { atoms.len() }])
            .filter(|number| is_hour || phrase.is_none_or(|phrase| phrase.1 <= number.1));
        let (mut token, length) = if let Some((value, length)) = number {
            (Token { word: Some(Word::number(value)), ..Token::default() }, length)
        } else if (counted && atom.text == "am") || (atom.text == "只" && (counted || after_verb)) {
            // "9 am" has no verb in it, and "两只猫" no "only".
            (Token::default(), 1)
        } else if atom.shape == Shape::Capitalised
            && atom.text.len() == 1
            && atom.text != "i"
            && phrase.is_none_or(|phrase| phrase.1 == 1)
            && previous.is_some()
        {
            // "Server A", "plan B".
            (Token { word: Some(Word::new(atom.key, Role::Name, CODE)), ..Token::default() }, 1)
        } else if let Some((Entry { cues, sense }, length)) = phrase {
            (Token { cues, word: sense.map(Word::of), concept: sense.map_or("", |sense| sense.concept) }, length)
        } else if let Some((make, number)) = model_name(atom) {
            tokens.push(Token { word: Some(Word::of(make)), concept: make.concept, ..Token::default() });
            (Token { word: Some(Word::number(number)), ..Token::default() }, 1)
        } else if let Some(name) = familiar_name(&atoms[at..]) {
            (Token { word: Some(name), ..Token::default() }, 2)
        } else {
            (unlisted(atom, opens_sentence), 1)
        };
        // Agents write "User prefers tea" for "I prefer tea". Further on, "user" is a word like any other.
        if token.cues.has(Cue::ThirdPerson) && tokens.iter().all(|token| token.word.is_none()) {
            token = Token { cues: token.cues.with(Cue::Speaker), ..Token::default() };
        }
        // "Go" and "Make" are names when capitalised inside a sentence, or set among Chinese words.
        let stands_out = at > 0
            && atom.shape != Shape::Han
            && (atoms[at - 1].shape == Shape::Han || (atom.shape == Shape::Capitalised && !opens_sentence));
        if stands_out && length == 1 && token.word.is_some_and(|word| word.role == Role::Light) {
            let value = LEXICON.concept(&atom.text).filter(|sense| sense.role == Role::Value);
            token.word = Some(value.map_or(Word::new(atom.key, Role::Name, 0), Word::of));
        }
        if let Some(word) = &mut token.word
            && !word.listed
            && atom.shape == Shape::Letters
            && stands_out
        {
            word.role = Role::Name;
        }
        if let Some(word) = &mut token.word
            && word.role != Role::Name
            && atom.text.bytes().all(|byte| byte.is_ascii_lowercase())
            && (5..30).contains(&atom.text.len())
        {
            let letters = atom.text.bytes().fold(0, |letters, byte| letters | 1 << (byte - b'a'));
            word.spelling = Spelling { letters, first: atom.text.as_bytes()[0], length: atom.text.len() as u8 };
        }
        tokens.push(token);
        at += length;
    }
    tokens
}

/// The listed phrase that `atoms` start with. "Born in" tells of a place left behind, unless a year follows.
fn opening_phrase(atoms: &[Atom]) -> Option<(Entry, usize)> {
    let (entry, length) = LEXICON.phrase(atoms)?;
    let dated = entry.sense.is_some_and(|sense| sense.concept == "born_in")
        && atoms.get(length).is_some_and(|next| matches!(next.shape, Shape::Digits | Shape::Date));
    if dated { LEXICON.phrase(&atoms[..length - 1]) } else { Some((entry, length)) }
}

/// A known name run together with its number, as in "pixel8", which is also written as two words.
fn model_name(atom: &Atom) -> Option<(Sense, f64)> {
    let (name, digits) = atom.text.split_at(atom.text.find(|c: char| c.is_ascii_digit())?);
    let number: u16 = digits.parse().ok().filter(|_| !digits.starts_with('0'))?;
    Some((LEXICON.concept(name).filter(|sense| sense.role == Role::Value)?, number.into()))
}

/// "小王", "老李", "阿伟": as two characters, any two such names would be half alike.
fn familiar_name(atoms: &[Atom]) -> Option<Word> {
    let [prefix, name, ..] = atoms else { return None };
    (matches!(&*prefix.text, "小" | "老" | "阿") && name.shape == Shape::Han && LEXICON.phrase(&atoms[1..]).is_none())
        .then(|| Word::new(key((prefix.key, name.key)), Role::Name, 0))
}

fn unlisted(atom: &Atom, opens_sentence: bool) -> Token {
    let mut token = Token::default();
    token.word = match atom.shape {
        Shape::Pause => {
            token.cues = token.cues.with(Cue::Conjunction);
            None
        }
        Shape::Han => Some(Word { weight: 0.5, ..Word::new(atom.key, Role::Plain, 0) }),
        Shape::Date => Some(Word::new(atom.key, Role::Number, DATE)),
        Shape::Digits => {
            // A clock time or a version is as large as its first part.
            let whole = atom.text.split([':', '.']).next().unwrap_or_default();
            let magnitude = whole.chars().filter(|c| c.is_numeric()).count().min(10) as f32 - 0.5;
            Some(Word { magnitude, ..Word::new(atom.key, Role::Number, 0) })
        }
        Shape::Code => Some(Word::new(atom.key, Role::Name, CODE)),
        Shape::Letters | Shape::Capitalised => {
            let named = (atom.shape == Shape::Capitalised && !opens_sentence) || atom.text.len() == 1;
            if !named && atom.text.len() > 4 && atom.text.ends_with("ed") && !atom.text.ends_with("eed") {
                token.cues = token.cues.with(Cue::Past);
            }
            let stem = stem(&atom.text);
            let sense = LEXICON.inflected(stem);
            token.concept = sense.map_or("", |sense| sense.concept);
            Some(sense.map_or(Word::new(stem, if named { Role::Name } else { Role::Plain }, 0), Word::of))
        }
    };
    token
}

/// The number that `atoms` start with ("25", "twenty five", "二十五", "5k"), and how many of them it takes.
fn numeral(atoms: &[Atom]) -> Option<(f64, usize)> {
    let (mut total, mut last, mut taken) = (0.0, 0.0, 0);
    while let Some(atom) = atoms.get(taken) {
        let value: Option<f64> = match atom.shape {
            // A float would lose leading zeros, and the last digits of an account number.
            Shape::Digits if taken == 0 && atom.text.len() < 10 && !atom.text.starts_with('0') => {
                atom.text.parse().ok().filter(|_| !(atom.text.contains('.') && atom.text.ends_with('0')))
            }
            Shape::Digits => None,
            _ => LEXICON
                .phrase(if taken == 0 { atoms } else { &atoms[taken..=taken] })
                .and_then(|(entry, length)| entry.sense.filter(|sense| length == 1 && sense.role == Role::Number))
                .and_then(|sense| sense.concept.parse().ok()),
        };
        match value {
            None => break,
            Some(scale @ (10.0 | 100.0)) if last > 0.0 && last < scale => last *= scale,
            Some(scale @ (1e3 | 1e4 | 1e6)) if last > 0.0 && total < scale => {
                (total, last) = (0.0, (total + last) * scale)
            }
            Some(scale @ 1e3) if last > 0.0 => last *= scale,
            // Read out digit by digit, as codes are.
            Some(digit) if taken > 0 && last < 10.0 => (total, last) = ((total + last) * 10.0, digit),
            Some(value) => (total, last) = (total + last, value),
        }
        taken += 1;
    }
    // "一万二" is twelve thousand, and "三千五" three and a half.
    if taken > 2 && last < 10.0 && atoms[taken - 1].shape == Shape::Han {
        last *= ["百", "千", "万"]
            .iter()
            .position(|&scale| atoms[taken - 2].text == scale)
            .map_or(1.0, |n| 10_f64.powi(n as i32 + 1));
    }
    (taken > 0).then_some((total + last, taken))
}

#[cfg(test)]
mod tests {
    use super::{super::atoms::atoms, *};

    fn same(a: &str, b: &str) -> bool {
        let word = |text| tokens(&atoms(text).collect::<Vec<_>>())[0].word.unwrap();
        word(a).matches(&word(b))
    }

    #[test]
    fn a_number_is_the_same_however_it_is_written() {
        for (a, b) in [("25", "twenty five"), ("25", "二十五"), ("5k", "5,000"), ("三万二", "thirty two thousand")]
        {
            assert!(same(a, b), "{a} {b}");
        }
        for (a, b) in [("0417", "417"), ("3.1", "3.10"), ("12345678901234567890", "12345678901234567891")] {
            assert!(!same(a, b), "{a} {b}");
        }
    }

    #[test]
    fn inflections_translations_and_slips_match_and_neighbours_do_not() {
        for (a, b) in [("seats", "seat"), ("peanuts", "花生"), ("allergic", "alergic"), ("mum", "妈妈")] {
            assert!(same(a, b), "{a} {b}");
        }
        for (a, b) in [("austria", "australia"), ("tuesday", "thursday"), ("姐姐", "哥哥")] {
            assert!(!same(a, b), "{a} {b}");
        }
    }
}
