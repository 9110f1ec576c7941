//! Walks each sentence once: follows its tense and its talk of habits, tries the grammars, and joins ranges.

use jiff::civil::Date;

use super::{
    Lean, Mention,
    calendar::{Direction, Period, YEARS},
    lexicon::{Sense, Tag},
    reader::{Footing, Reader, Reading, Tense},
    tokens::{Shape, Token, each_sentence},
};

/// A mention, and where its date should be written out, if it should.
pub(super) struct Sighting {
    pub mention: Mention,
    pub anchor_at: Option<usize>,
}

/// Every expression starts with one of these, so other tokens cost nothing.
const OPENERS: [Tag; 18] = {
    use Tag::*;
    [
        Number, Ordinal, Month, Weekday, Weekend, Season, Holiday, Day, Year, Recent, Unit, Shift, Last, Part, Few,
        Half, Article, In,
    ]
};

/// How many tokens a verb can be from its "to", as in "moved the weekly team meeting to".
const LONGEST_OBJECT: usize = 5;

pub(super) fn scan(text: &str, today: Date, lean: Lean) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    each_sentence(text, |tokens| scan_sentence(Reader::new(text, tokens, today), lean, &mut sightings));
    sightings
}

fn scan_sentence(mut reader: Reader, lean: Lean, sightings: &mut Vec<Sighting>) {
    let tokens = reader.tokens;
    let anniversary = tokens.iter().any(|token| token.is(Tag::Anniversary));
    // Three weekdays in a sentence are a timetable.
    let timetable = tokens.iter().filter(|token| token.is(Tag::Weekday)).count() >= 3;
    let (mut i, mut habit) = (0, false);
    while let Some(token) = tokens.get(i) {
        if i == 0 || token.is_mark(',') {
            // A Chinese sentence strings many events together, so its tense does not carry over a comma.
            let carried = reader.tense.take().filter(|_| reader.spelling(i) == ",");
            reader.tense = reader.tense_ahead(i).or(carried);
        }
        reader.tense = reader.tense_at(i).or(reader.tense);
        let ends_clause = token.is_mark(',') && !reader.at(i + 1).is(Tag::Weekday);
        habit = token.value(Tag::Habit) == Some(0) || (habit && !ends_clause);
        reader.direction = match (reader.tense, lean) {
            _ if reader.is_new_date(i) => Direction::Ahead,
            (Some(Tense::Future), _) | (Some(Tense::Present), Lean::Nearest) => Direction::Ahead,
            (None, Lean::Nearest) => Direction::Nearest,
            _ => Direction::Back,
        };
        let opens = OPENERS.iter().any(|&tag| token.is(tag)) && !reader.inside_code(i);
        let Some(reading) = opens.then(|| reader.range(i)).flatten() else {
            // A lunar date is passed over whole, as it would be a month or so out.
            let lunar = token.is(Tag::Lunar).then(|| reader.single(i + 1)).flatten();
            i = lunar.map_or(i + 1, |date| date.end);
            continue;
        };
        let after = reading.end + 2 * usize::from(reader.possessive(reading.end));
        let following = reader.at(reading.end).value(Tag::Habit);
        let routine = habit || following == Some(0);
        let anchored = reading.footing != Footing::Absolute && reader.has_anchor(after);
        let skipped = anchored || (routine && reading.footing == Footing::Cyclic);
        if !skipped
            && YEARS.contains(&reading.period.first.year().into())
            && YEARS.contains(&reading.period.last.year().into())
        {
            let occasion = matches!(reader.tense, Some(Tense::Past | Tense::Future));
            // "I celebrated my birthday on Friday" is about one day, and "I was born on 3 May" is not.
            let yearly = anniversary && (reading.footing == Footing::Yearless || !occasion);
            let weekday = token.is(Tag::Weekday);
            let generic = (reading.generic || timetable || (weekday && following.is_some())) && !occasion;
            // "Dentist on Friday" is as likely to be the next one as the nearest, and a wrong date is worse than none.
            let doubtful = weekday && reader.direction == Direction::Nearest && reading.period.last < reader.today;
            let left_alone = reading.floats() && (routine || yearly || generic || doubtful);
            let (relative, yearless) = (reading.footing != Footing::Absolute, reading.footing == Footing::Yearless);
            let anchor_at = (relative && !left_alone && reading.alternative.is_none()).then_some(tokens[after - 1].end);
            for period in [Some(reading.period), reading.alternative].into_iter().flatten() {
                let span = token.start..tokens[reading.end - 1].end;
                sightings.push(Sighting { mention: Mention { span, period, relative, yearless }, anchor_at });
            }
        }
        i = reading.end;
        reader.floor = i;
    }
}

impl Reader<'_> {
    /// The first tense word in the clause at `i` or the next. It holds until the walk meets another.
    fn tense_ahead(&self, i: usize) -> Option<Tense> {
        let clauses = self.tokens[i..].split_inclusive(|token| token.is_mark(','));
        let length: usize = clauses.take(2 + usize::from(i > 0)).map(<[Token]>::len).sum();
        (i..i + length).find_map(|i| self.tense_at(i))
    }

    fn tense_at(&self, i: usize) -> Option<Tense> {
        let token = self.at(i);
        let inflected = || token.sense == Sense::UNKNOWN && self.spelling(i).ends_with("ed");
        if token.is(Tag::Past) || (self.before(i, 1).is(Tag::Subject) && inflected()) {
            Some(Tense::Past)
        } else if token.is(Tag::Future) {
            Some(Tense::Future)
        } else {
            (token.is(Tag::Present) && self.tense != Some(Tense::Future)).then_some(Tense::Present)
        }
    }

    /// Whether something has been rescheduled to the date at `i`. The verb's tense is that of the change alone.
    fn is_new_date(&self, i: usize) -> bool {
        // "to the 15th of May", "改到了周四".
        let particle = |token: &Token| token.is(Tag::The) || (token.shape == Shape::Han && token.is(Tag::Past));
        let lead = i.wrapping_sub(1 + usize::from(particle(self.before(i, 1))));
        let token = self.at(lead);
        let leads = token.is(Tag::To) || (token.is(Tag::WeakLead) && self.at(i + 1).is(Tag::To));
        (token.shape == Shape::Han && token.is(Tag::Reschedules))
            || (leads && (1..=LONGEST_OBJECT).any(|steps| self.before(lead, steps).is(Tag::Reschedules)))
    }

    /// Whether the token is the tail of a price, a longer number or an identifier, as in `$2019` or `date.today`.
    fn inside_code(&self, i: usize) -> bool {
        let (token, before) = (self.at(i), self.before(i, 1));
        let after = |test: fn(&Token) -> bool| self.glued(i.wrapping_sub(1)) && test(self.before(i, 2));
        self.glued(i)
            && match before.shape {
                Shape::Mark('$' | '€' | '£' | '¥' | '￥' | '#' | '@') => token.shape != Shape::Han,
                Shape::Mark('.' | ':') if token.is_digits() => after(Token::is_digits),
                Shape::Mark('.' | '/') => token.is_word() && after(Token::is_word),
                _ => false,
            }
    }

    fn single(&self, i: usize) -> Option<Reading> {
        match self.at(i).shape {
            Shape::Han | Shape::Numerals(_) => self.chinese(i),
            Shape::Digits(_) => self.numeric(i).or_else(|| self.chinese(i)).or_else(|| self.english(i)),
            _ => self.english(i),
        }
    }

    /// The expression at `i`, with the one that it runs to, if any. An end that leaves something unsaid takes it from
    /// the other: "between 11 August and 15 August 2023", "3月5日至10日".
    fn range(&self, i: usize) -> Option<Reading> {
        let from = self.single(i)?;
        let joint = self.at(from.end);
        let between = joint.is(Tag::And) && (1..=2).any(|steps| self.before(i, steps).is(Tag::Between));
        if !(between || joint.is(Tag::To) || joint.is_mark('-') || joint.is_mark('~')) {
            return Some(from);
        }
        let joined = || {
            let (inner, start) = (self.inner()?, self.skip(from.end + 1, Tag::The));
            let to = inner.single(start)?;
            let (first, last) = if to.floats() {
                (
                    from.period,
                    Self { today: from.period.first, direction: Direction::Ahead, ..inner }.single(start)?.period,
                )
            } else if from.floats() && to.footing == Footing::Absolute {
                (Self { today: to.period.last, direction: Direction::Back, ..*self }.single(i)?.period, to.period)
            } else {
                (from.period, to.period)
            };
            let footing = match (from.footing, to.footing) {
                (Footing::Absolute, Footing::Relative) => Footing::Relative,
                (Footing::Cyclic | Footing::Yearless, Footing::Absolute | Footing::Relative) => to.footing,
                _ => from.footing,
            };
            // "Monday to Friday" is mostly a routine.
            let generic = from.generic || (self.at(i).is(Tag::Weekday) && footing == Footing::Cyclic);
            let period = Period { first: first.first, last: last.last };
            (first.first <= last.last).then_some(Reading { generic, ..Reading::new(to.end, period, footing) })
        };
        joined().or(Some(from))
    }

    /// Whether a date in brackets starts at `i`.
    fn has_anchor(&self, i: usize) -> bool {
        let date = self.inner().filter(|_| self.at(i).is_mark('(')).and_then(|inner| inner.range(i + 1));
        date.is_some_and(|date| date.footing == Footing::Absolute && self.at(date.end).is_mark(')'))
    }
}
