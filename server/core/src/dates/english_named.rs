//! English dates that name a month, a season, a holiday or a year, and what tells them from people and amounts.

use super::{
    calendar::{Period, YEAR, Yearly},
    lexicon::{Sense, Tag},
    reader::{Footing, Reader, Reading},
    tokens::Shape,
};

impl Reader<'_> {
    pub fn named(&self, i: usize) -> Option<Reading> {
        self.day_first(i)
            .or_else(|| self.month_first(i))
            .or_else(|| self.season_or_holiday(i))
            .or_else(|| self.lone_year(i))
            .or_else(|| self.lone_day(i))
    }

    /// A number that can be a day of the month. In words it must be an ordinal: "May one day" is no date.
    pub fn day_number(&self, i: usize) -> Option<i32> {
        let token = self.at(i);
        let digits = token.value(Tag::Number).filter(|_| matches!(token.shape, Shape::Digits(1 | 2)));
        digits.or(token.value(Tag::Ordinal)).filter(|day| (1..=31).contains(day))
    }

    /// The index after a hyphen that touches both sides, as in 8-May-2023.
    fn skip_hyphen(&self, i: usize) -> usize {
        if self.glued(i) && self.glued(i + 1) { self.skip_mark(i, '-') } else { i }
    }

    /// "May" or "May 8th", and the index after it.
    pub fn month_and_day(&self, i: usize) -> Option<(Yearly, usize)> {
        let month = self.at(i).value(Tag::Month)?;
        let at = self.skip(i + 1, Tag::The);
        let day = self.day_number(at).filter(|_| !self.is_quantity(at));
        // "You may first want to..."
        Some(match day.filter(|_| self.at(at).is_digits() || !self.is_verb(i)) {
            Some(day) => (Yearly::day(month, day), at + 1),
            None => (Yearly::month(month), i + 1),
        })
    }

    fn is_verb(&self, i: usize) -> bool {
        self.at(i).is(Tag::Verb) && self.at(i).shape == Shape::Lower
    }

    /// Settles `yearly` by the year that follows at `i`, if one does.
    fn with_year(&self, i: usize, yearly: Yearly) -> Option<Reading> {
        let at = self.skip(self.skip_mark(self.skip_hyphen(i), ','), Tag::Of);
        let short = self.at(at + 1).value(Tag::Number).filter(|_| self.at(at + 1).shape == Shape::Digits(2));
        let (year, end, footing) = match (self.year_number(at), self.at(at).value(Tag::Shift), short) {
            (Some(year), ..) if !self.is_quantity(at) => (year, at + 1, Footing::Absolute),
            (_, Some(shift), _) if self.at(at + 1).value(Tag::Unit) == Some(YEAR) => {
                (self.this_year() + shift, at + 2, Footing::Relative)
            }
            (.., Some(short)) if self.at(at).is_mark('\'') => (self.full_year(short), at + 2, Footing::Absolute),
            _ => return self.yearless(i, yearly),
        };
        Some(Reading::new(end, yearly.in_year(year)?, footing))
    }

    fn is_led(&self, i: usize) -> bool {
        self.depth > 0 || self.before(i, 1).is(Tag::Lead)
    }

    /// "8 May 2023", "8th of May", "3 to 5 May".
    fn day_first(&self, i: usize) -> Option<Reading> {
        let day = self.day_number(i)?;
        let joint = self.at(i + 1);
        let ranges = joint.is(Tag::To) || joint.is(Tag::And) || joint.is_mark('-');
        let second = self.skip(i + 2, Tag::The);
        let last = self.day_number(second).filter(|&last| ranges && last > day);
        let number = if last.is_some() { second } else { i };
        let ordinal = self.at(number).is(Tag::Ordinal);
        let at = if ordinal { self.skip(number + 1, Tag::Of) } else { self.skip_hyphen(number + 1) };
        let month = self.at(at).value(Tag::Month).filter(|_| self.at(number).is_digits() || at > number + 1)?;
        let reading =
            self.with_year(at + 1, Yearly::Days { month, day, further: last.map_or(0, |last| last - day) })?;
        // "Option 2 may work."
        let verb = self.is_verb(at) && reading.floats() && !ordinal && !self.is_led(i) && self.at(at + 1).is_word();
        (!verb && i32::from(reading.period.last.month()) == month).then_some(reading)
    }

    /// "May 8th, 2023", "May 3-5", "May 2023", "in May".
    fn month_first(&self, i: usize) -> Option<Reading> {
        let (mut yearly, mut end) = self.month_and_day(i)?;
        if let Yearly::Days { month, day, .. } = yearly {
            let joined = self.at(end).is(Tag::To) || self.at(end).is(Tag::And) || self.at(end).is_mark('-');
            let alone = !self.is_quantity(end + 1) && !self.at(end + 2).is(Tag::Month);
            if let Some(last) = self.day_number(end + 1).filter(|&last| joined && alone && last > day) {
                (yearly, end) = (Yearly::Days { month, day, further: last - day }, end + 2);
            }
            return self.with_year(end, yearly);
        }
        let reading = self.with_year(end, yearly)?;
        if !reading.floats() {
            return Some(reading);
        }
        let next = self.at(end);
        let weakly_led = self.before(i, 1).is(Tag::WeakLead) && !self.before(i, 2).is(Tag::Personal);
        let led = (self.is_led(i) && !self.before(i, 1).is(Tag::On)) || weakly_led;
        let person = self.possessive(end) || (next.shape == Shape::Capital && next.sense == Sense::UNKNOWN);
        let verb = self.is_verb(i) && (next.is(Tag::Infinitive) || (!self.is_led(i) && next.is_word()));
        let opens_range = (next.is(Tag::To) || next.is_mark('-')) && self.at(end + 1).is(Tag::Month);
        let doubtful = self.at(i).is(Tag::Ambiguous) && !opens_range && (!led || person || verb);
        (!doubtful).then_some(Reading { generic: !led && !opens_range, ..reading })
    }

    /// "summer of 2022", "Q3 2023", "in the spring", "Christmas".
    fn season_or_holiday(&self, i: usize) -> Option<Reading> {
        let reading = self.with_year(i + 1, self.occasion(i)?)?;
        let start = i - usize::from(self.before(i, 1).is(Tag::The));
        let lead = self.before(start, 1);
        // "the flavours of summer", "deals on winter boots"
        let topic = self.depth == 0 && (lead.is(Tag::Of) || lead.is(Tag::On));
        let led = !topic && (self.is_led(start) || lead.is(Tag::WeakLead));
        // "for summer clothes", "in the fall of Rome"
        let next = self.at(i + 1);
        let modifies = next.is(Tag::Of) || (next.is_word() && next.sense == Sense::UNKNOWN && !self.is_led(start));
        let known =
            !reading.floats() || (led && !modifies) || (self.at(i).is(Tag::Holiday) && (!modifies || lead.is(Tag::On)));
        known.then_some(Reading { generic: reading.floats(), ..reading })
    }

    /// "in 2019", "(2019)", "2023 Q3".
    fn lone_year(&self, i: usize) -> Option<Reading> {
        let year = self.year_number(i).filter(|_| !self.is_quantity(i))?;
        let (before, next) = (self.before(i, 1), self.at(i + 1));
        if let Some(season) = self.occasion(i + 1).filter(|_| next.is_word()) {
            return Some(Reading::new(i + 2, season.in_year(year)?, Footing::Absolute));
        }
        let plural = next.is_word() && next.sense == Sense::UNKNOWN && self.spelling(i + 1).ends_with('s');
        let plausible = (1950..self.this_year() + 30).contains(&year) && year != 2000 && !plural;
        let bracketed = before.is_mark('(') && (next.is_mark(')') || next.is_mark('-') || next.is(Tag::To));
        let called = self.glued(i.wrapping_sub(1)) && self.before(i, 2).is_word();
        let led = self.is_led(i) && !before.is(Tag::On) && (self.depth == 0 || !plural);
        (led || (bracketed && !called) || (before.is(Tag::WeakLead) && plausible)).then_some(())?;
        Some(Reading::new(i + 1, Period::year(year)?, Footing::Absolute))
    }

    /// "on the 15th", but not "on the 15th floor".
    fn lone_day(&self, i: usize) -> Option<Reading> {
        let day =
            self.at(i).value(Tag::Ordinal).filter(|_| self.at(i).is_digits() && self.before(i, 1).is(Tag::The))?;
        let next = self.at(i + 1);
        let led = self.is_led(i - 1) || self.before(i, 2).is(Tag::WeakLead);
        if next.is(Tag::Of) {
            let month = self.inner()?.english(i + 2).filter(|month| (28..=31).contains(&month.period.days()))?;
            let first = month.period.first;
            return month.refined(month.end, Period::on(first.year().into(), first.month().into(), day));
        }
        let alone = next.is_break() || [Tag::Subject, Tag::To, Tag::And].into_iter().any(|tag| next.is(tag));
        self.bare_day(i + 1, day).filter(|_| led && alone && !self.before(i, 2).is(Tag::In))
    }
}
