//! Dates in digits alone: 2023-05-08, 8.5.2023, 5/8/23, 2023-05, 05/2023, and "on 5/8".

use super::{
    calendar::{Period, Yearly},
    lexicon::Tag,
    reader::{Footing, Reader, Reading},
    tokens::Shape,
};

impl Reader<'_> {
    pub fn numeric(&self, i: usize) -> Option<Reading> {
        let Shape::Mark(mark @ ('-' | '/' | '.')) = self.at(i + 1).shape else { return None };
        let field = |i: usize| self.at(i).value(Tag::Number).filter(|_| self.at(i).is_digits());
        let joined =
            |i: usize| self.at(i).is_mark(mark) && self.glued(i) && self.glued(i + 1) && field(i + 1).is_some();
        let small = |i: usize| field(i).filter(|_| matches!(self.at(i).shape, Shape::Digits(1 | 2)));
        let continues = joined(i.wrapping_sub(1)) && self.spelling(i.wrapping_sub(2)).ends_with(char::is_numeric);
        if !joined(i + 1) || continues {
            return None;
        }
        if joined(i + 3) {
            let end = i + 5;
            if joined(end) {
                return None;
            }
            if let Some(year) = self.year_number(i) {
                return Some(Reading::new(end, Period::on(year, small(i + 2)?, small(i + 4)?)?, Footing::Absolute));
            }
            let short = small(i + 4).filter(|_| mark == '/' && self.at(i + 4).shape == Shape::Digits(2));
            let year = self.year_number(i + 4).or(short.map(|short| self.full_year(short)))?;
            let read = |month, day| Some(Reading::new(end, Period::on(year, month, day)?, Footing::Absolute));
            return either_order(small(i)?, small(i + 2)?, read);
        }
        let end = i + 3;
        if mark == '.' || self.is_quantity(i + 2) {
            return None;
        }
        let month_of = |year: usize, month: usize| {
            let (year, two_digits) = (self.year_number(year)?, self.at(month).shape == Shape::Digits(2));
            // 2011-12 is a school year or a season.
            let month =
                small(month).filter(|&month| two_digits && (1..=12).contains(&month) && month != year % 100 + 1);
            Some(Reading::new(end, Period::months(year, month?, 1)?, Footing::Absolute))
        };
        month_of(i, i + 2).or_else(|| month_of(i + 2, i)).or_else(|| {
            let led = self.depth > 0 || (self.before(i, 1).is(Tag::Lead) && !self.before(i, 1).is(Tag::In));
            (mark == '/' && led && !self.at(end).is(Tag::Of)).then_some(())?;
            either_order(small(i)?, small(i + 2)?, |month, day| self.yearless(end, Yearly::day(month, day)))
        })
    }

    /// Whether what follows the number at `i` makes it an amount, a clock time or part of a longer number.
    pub fn is_quantity(&self, i: usize) -> bool {
        let next = self.at(i + 1);
        let runs_on = match next.shape {
            Shape::Mark('%' | '€' | '$' | '°') => true,
            Shape::Mark('.' | ':' | '/') => self.glued(i + 2) && self.at(i + 2).is_digits(),
            Shape::Mark(',') => self.glued(i + 2) && self.at(i + 2).shape == Shape::Digits(3),
            _ => next.is_word(),
        };
        (runs_on && self.glued(i + 1)) || next.is(Tag::Measure) || next.is(Tag::Unit)
    }
}

/// Reads two numbers as month and day, and as day and month.
fn either_order(a: i32, b: i32, read: impl Fn(i32, i32) -> Option<Reading>) -> Option<Reading> {
    match (read(a, b), read(b, a)) {
        (Some(one), Some(other)) if a != b => Some(Reading { alternative: Some(other.period), ..one }),
        (one, other) => one.or(other),
    }
}
