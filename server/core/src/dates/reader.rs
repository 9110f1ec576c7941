//! What the grammars share: a view of one sentence's tokens, and the settling of dates that leave something unsaid.

use jiff::civil::Date;

use super::{
    calendar::{Direction, Period, WEEK, YEARS, Yearly, pick},
    lexicon::Tag,
    tokens::{Shape, Token},
};

/// What an expression's period rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Footing {
    Absolute,
    /// Counted from today.
    Relative,
    /// One of many alike, such as "Friday" or "the 15th".
    Cyclic,
    Yearless,
}

/// An expression that a grammar has read.
#[derive(Debug, Clone, Copy)]
pub(super) struct Reading {
    /// The index of the token after it.
    pub end: usize,
    pub period: Period,
    pub footing: Footing,
    /// Whether it as often means the kind as one occasion: "in the summer", "周末".
    pub generic: bool,
    /// The other way to read "01/02".
    pub alternative: Option<Period>,
}

impl Reading {
    pub fn new(end: usize, period: Period, footing: Footing) -> Self {
        Self { end, period, footing, generic: false, alternative: None }
    }

    pub fn relative(end: usize, period: Option<Period>) -> Option<Self> {
        Some(Self::new(end, period?, Footing::Relative))
    }

    /// Whether the reader's direction chose it.
    pub fn floats(&self) -> bool {
        matches!(self.footing, Footing::Cyclic | Footing::Yearless)
    }

    /// The same expression, grown to `end` and narrowed or moved to `period`.
    pub fn refined(self, end: usize, period: Option<Period>) -> Option<Self> {
        Some(Self::new(end, period?, self.footing))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tense {
    Past,
    Present,
    Future,
}

/// A sentence and the circumstances in which it is read. The grammars are its methods, and take a token's index.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub text: &'a str,
    pub tokens: &'a [Token],
    /// Tokens before this one belong to an earlier expression, and say nothing of the next.
    pub floor: usize,
    pub today: Date,
    pub tense: Option<Tense>,
    pub direction: Direction,
    /// How many larger expressions enclose this one. Inside one, a bare "May" or "2019" needs no other support.
    pub depth: u8,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, tokens: &'a [Token], today: Date) -> Self {
        Self { text, tokens, floor: 0, today, tense: None, direction: Direction::Nearest, depth: 0 }
    }

    pub fn at(&self, i: usize) -> &Token {
        self.tokens.get(i).filter(|_| i >= self.floor).unwrap_or(&Token::EDGE)
    }

    pub fn before(&self, i: usize, steps: usize) -> &Token {
        self.at(i.wrapping_sub(steps))
    }

    /// The index after an optional `tag`.
    pub fn skip(&self, i: usize, tag: Tag) -> usize {
        i + usize::from(self.at(i).is(tag))
    }

    /// The index after an optional `mark`.
    pub fn skip_mark(&self, i: usize, mark: char) -> usize {
        i + usize::from(self.at(i).is_mark(mark))
    }

    /// Whether the token touches the one before it.
    pub fn glued(&self, i: usize) -> bool {
        self.at(i).shape != Shape::Edge && self.before(i, 1).end == self.at(i).start
    }

    pub fn spelling(&self, i: usize) -> &str {
        self.text.get(self.at(i).start..self.at(i).end).unwrap_or("")
    }

    /// Whether "'s" starts here.
    pub fn possessive(&self, i: usize) -> bool {
        self.at(i).is_mark('\'') && self.glued(i) && self.glued(i + 1) && self.spelling(i + 1) == "s"
    }

    /// The reader for an expression inside another. The limit keeps a chain of prefixes linear in cost.
    pub fn inner(&self) -> Option<Self> {
        (self.depth < 3).then(|| Self { depth: self.depth + 1, ..*self })
    }

    pub fn this_year(&self) -> i32 {
        self.today.year().into()
    }

    /// Four digits or numerals that can be a year.
    pub fn year_number(&self, i: usize) -> Option<i32> {
        let four = matches!(self.at(i).shape, Shape::Digits(4) | Shape::Numerals(4));
        self.at(i).value(Tag::Number).filter(|year| four && YEARS.contains(year))
    }

    /// The year that two digits stand for: at most twenty years ahead.
    pub fn full_year(&self, short: i32) -> i32 {
        let latest = self.this_year() + 20;
        latest - (latest - short).rem_euclid(100)
    }

    /// The days of the week that a weekday, "weekend" or "week" covers.
    pub fn weekdays(&self, i: usize) -> Option<(i32, i32)> {
        let token = self.at(i);
        let day = token.value(Tag::Weekday).map(|day| (day, day));
        day.or(token.is(Tag::Weekend).then_some((6, 7))).or((token.value(Tag::Unit) == Some(WEEK)).then_some((1, 7)))
    }

    /// A season, a quarter or a holiday.
    pub fn occasion(&self, i: usize) -> Option<Yearly> {
        let season = self.at(i).value(Tag::Season).map(|code| Yearly::Months { first: code / 100, count: code % 100 });
        let holiday = |code| Yearly::Days { month: code / 100 % 100, day: code % 100, further: code / 10_000 };
        season.or(self.at(i).value(Tag::Holiday).map(holiday))
    }

    /// "yesterday" or "the other day".
    pub fn near_day(&self, i: usize) -> Option<Reading> {
        let day = self.at(i).value(Tag::Day).map(|offset| (offset, offset));
        let (first, last) = day.or(self.at(i).value(Tag::Recent).map(|days| (-days, 0)))?;
        Reading::relative(i + 1, Period::around(self.today, first, last))
    }

    pub fn yearless(&self, end: usize, yearly: Yearly) -> Option<Reading> {
        let period = pick(self.today, self.direction, |shift| yearly.in_year(self.this_year() + shift))?;
        Some(Reading::new(end, period, Footing::Yearless))
    }

    pub fn cyclic(&self, end: usize, occurrence: impl Fn(i32) -> Option<Period>) -> Option<Reading> {
        Some(Reading::new(end, pick(self.today, self.direction, occurrence)?, Footing::Cyclic))
    }

    /// A weekday or weekend with no week named.
    pub fn bare_weekdays(&self, i: usize) -> Option<Reading> {
        let days = self.weekdays(i).filter(|_| !self.at(i).is(Tag::Unit))?;
        let reading = self.cyclic(i + 1, |shift| Period::weekdays(self.today, shift, days))?;
        Some(Reading { generic: self.at(i).is(Tag::Weekend), ..reading })
    }

    /// A day with no month named.
    pub fn bare_day(&self, end: usize, day: i32) -> Option<Reading> {
        self.cyclic(end, |shift| {
            let month = Period::months(self.this_year(), i32::from(self.today.month()) + shift, 1)?.first;
            Period::on(month.year().into(), month.month().into(), day)
        })
    }
}
