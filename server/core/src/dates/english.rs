//! English expressions that count from today or from another date. `english_named` reads the dates themselves.

use super::{
    amount::Amount,
    calendar::{DAY, Direction, Period, WEEK, YEAR, Yearly, add_days, pick},
    lexicon::Tag,
    reader::{Footing, Reader, Reading, Tense},
    tokens::Shape,
};

impl Reader<'_> {
    pub fn english(&self, i: usize) -> Option<Reading> {
        let reading = self
            .near_day(i)
            .or_else(|| self.part_of(i))
            .or_else(|| self.nth_of(i))
            .or_else(|| self.beside(i))
            .or_else(|| self.counted(i))
            .or_else(|| self.shifted(i))
            .or_else(|| self.named(i))
            .or_else(|| self.weekday(i))?;
        let end = if reading.period.days() == 1 { self.skip(reading.end, Tag::Daypart) } else { reading.end };
        Some(Reading { end, ..reading })
    }

    /// The expression that another is built on: the "May" of "end of May", or the "the year" of "end of the year".
    fn base(&self, i: usize) -> Option<Reading> {
        let (inner, start) = (self.inner()?, self.skip(i, Tag::The));
        inner.numeric(start).or_else(|| inner.english(start)).or_else(|| {
            // "the year" is one token, since it also leads a year's number.
            let the_year = self.spelling(i).eq_ignore_ascii_case("the year").then_some(YEAR);
            let unit = the_year.or(self.at(start).value(Tag::Unit).filter(|_| start > i))?;
            Some(Reading::new(start + 1, Period::unit(self.today, unit, 0)?, Footing::Cyclic))
        })
    }

    /// "early May", "mid-2019", "end of next month".
    fn part_of(&self, i: usize) -> Option<Reading> {
        let part = self.at(i).value(Tag::Part)?;
        let whole = self.base(self.skip_mark(i + 1, '-'))?;
        whole.refined(whole.end, whole.period.part(part))
    }

    /// "first weekend of May", "last Friday in June".
    fn nth_of(&self, i: usize) -> Option<Reading> {
        let nth = self.at(i).value(Tag::Ordinal);
        let days = self.weekdays(i + 1).filter(|_| nth.is_some() || self.at(i).is(Tag::Last))?;
        (self.at(i + 2).is(Tag::Of) || self.at(i + 2).is(Tag::In)).then_some(())?;
        let whole = self.base(i + 3).filter(|whole| whole.period.days() > 2 * WEEK)?;
        whole.refined(whole.end, whole.period.nth(nth, days))
    }

    /// "the Friday before 9 June", "two days after Christmas", "the week before last", "the week of 8 May".
    fn beside(&self, i: usize) -> Option<Reading> {
        let (amount, unit) = (self.amount(i), self.at(i).value(Tag::Unit));
        let days = self.weekdays(i);
        (amount.is_some() || unit.is_some() || days.is_some()).then_some(())?;
        let joint = amount.map_or(i + 1, |(_, end)| end);
        if self.at(joint).is(Tag::Of) {
            let day = days.and_then(|_| self.base(joint + 1)).filter(|day| day.period.days() == 1)?;
            return day.refined(day.end, Period::weekdays(day.period.first, 0, days?));
        }
        let sign = [(Tag::Before, -1), (Tag::After, 1)].into_iter().find(|&(tag, _)| self.at(joint).is(tag))?.1;
        let Some(base) = self.base(joint + 1) else {
            (self.at(joint + 1).value(Tag::Shift) == Some(sign) && self.before(i, 1).is(Tag::The)).then_some(())?;
            return Reading::relative(joint + 2, Period::unit(self.today, unit?, 2 * sign));
        };
        let edge = if sign < 0 { base.period.first } else { base.period.last };
        let period = match (amount, unit) {
            (Some((amount, _)), _) => amount.away(edge, sign),
            (None, Some(WEEK)) => Period::around(add_days(edge, 4 * sign)?, -3, 3),
            (None, Some(unit)) => Amount::one(unit).away(edge, sign),
            (None, None) => {
                let (from, direction) =
                    (add_days(edge, sign)?, if sign < 0 { Direction::Back } else { Direction::Ahead });
                pick(from, direction, |shift| Period::weekdays(from, shift, days?))
            }
        };
        base.refined(base.end, period)
    }

    /// "three days ago", "a month from now", "in two weeks".
    fn counted(&self, i: usize) -> Option<Reading> {
        if self.at(i).is(Tag::In) {
            let (amount, end) = self.amount(i + 1)?;
            // "I read it in two days" and "how many hours in a day" are lengths.
            let ahead = self.tense == Some(Tense::Future) || !(self.at(i + 1).is(Tag::Article) || amount.unit == 0);
            let lapse = self.direction == Direction::Back || self.before(i, 1).is(Tag::Lapse);
            (ahead && !lapse && !self.at(end).is(Tag::Ago) && !self.at(end).is(Tag::Of)).then_some(())?;
            return Reading::relative(end, amount.away(self.today, 1));
        }
        let (amount, end) = self.amount(i)?;
        let sign = [(Tag::Ago, -1), (Tag::Hence, 1)].into_iter().find(|&(tag, _)| self.at(end).is(tag))?.1;
        Reading::relative(end + 1, amount.away(self.today, sign))
    }

    /// What starts with "last", "this" or "next".
    fn shifted(&self, i: usize) -> Option<Reading> {
        let shift = self.at(i).value(Tag::Shift).filter(|_| !self.before(i, 1).is(Tag::Owner))?;
        let (next, definite) = (self.at(i + 1), self.before(i, 1).is(Tag::The));
        // "They last years" and "the coming years" name no period.
        let unit = next.value(Tag::Unit).filter(|_| !self.spelling(i + 1).ends_with('s'));
        if self.at(i).is(Tag::Stretch) {
            // "the last week" runs up to today, where "last week" is on the calendar. "The next week" is a story's.
            let led = self.before(i, 2).is(Tag::Lead) || self.before(i, 2).is(Tag::WeakLead);
            let single = unit.filter(|&unit| definite && unit > DAY && (shift < 0 || led));
            // "The trip will last two weeks."
            let counted = self.amount(i + 1).filter(|_| definite || !self.at(i).is(Tag::Last) || self.opens_clause(i));
            if let Some((amount, end)) = counted.or(single.map(|unit| (Amount::one(unit), i + 2))) {
                return Reading::relative(end, amount.stretch(self.today, shift).filter(|_| !self.at(end).is(Tag::Of)));
            }
        }
        if self.at(i + 2).is(Tag::Of) || (definite && self.at(i).is(Tag::Last)) || (definite && unit.is_some()) {
            return None;
        }
        if let Some(unit) = unit {
            let period = Period::unit(self.today, unit, shift)?;
            let day = self.skip(i + 2, Tag::On);
            return match self.weekdays(day).filter(|_| unit == WEEK && self.at(day).is(Tag::Weekday)) {
                Some(days) => Reading::relative(day + 1, Period::weekdays(period.first, 0, days)),
                None => Reading::relative(i + 2, Some(period)),
            };
        }
        let supported =
            next.shape == Shape::Capital || !self.at(i + 2).is_word() || self.at(i + 2).sense.is(Tag::Subject);
        if let Some(days) = self.weekdays(i + 1) {
            (supported || !next.is(Tag::Ambiguous) || self.at(i + 2).is(Tag::Daypart)).then_some(())?;
            let this_week = |shift| Period::weekdays(self.today, shift, days);
            return self.dated_weekday(i + 1).or_else(|| Reading::relative(i + 2, self.shift_cycle(i, this_week)));
        }
        (supported || shift != 0 || !next.is(Tag::Verb)).then_some(())?;
        let (yearly, end) = self.month_and_day(i + 1).or(self.occasion(i + 1).map(|yearly| (yearly, i + 2)))?;
        // In January, this winter is the one that began last year.
        let running =
            matches!(yearly, Yearly::Months { first, count } if first + count - 12 > self.today.month().into());
        Reading::relative(
            end,
            self.shift_cycle(i, |shift| yearly.in_year(self.this_year() - i32::from(running) + shift)),
        )
    }

    fn opens_clause(&self, i: usize) -> bool {
        let before = self.before(i, 1);
        before.is_break() || before.is(Tag::Lead) || before.is(Tag::WeakLead)
    }

    /// The occurrence that the shift word at `i` picks.
    fn shift_cycle(&self, i: usize, occurrence: impl Fn(i32) -> Option<Period>) -> Option<Period> {
        match (self.at(i).sense.value, self.tense) {
            (..0, _) => (-2..=0).rev().filter_map(occurrence).find(|period| period.last < self.today),
            (0, Some(Tense::Past)) => pick(self.today, Direction::Back, occurrence),
            (0, Some(_)) => pick(self.today, Direction::Ahead, occurrence),
            (0, None) => occurrence(0),
            _ if self.at(i).is(Tag::Coming) => (0..=1).filter_map(occurrence).find(|period| period.first > self.today),
            _ => occurrence(1),
        }
    }

    /// "Friday, 9 June": the date decides.
    fn dated_weekday(&self, i: usize) -> Option<Reading> {
        let (inner, start) = (self.inner()?, self.skip(self.skip_mark(i + 1, ','), Tag::The));
        inner.numeric(start).or_else(|| inner.named(start)).filter(|date| date.period.days() == 1)
    }

    /// "Friday", "Friday next week", "over the weekend".
    fn weekday(&self, i: usize) -> Option<Reading> {
        let (token, before) = (self.at(i), self.before(i, 1));
        let days = self.weekdays(i).filter(|_| !token.is(Tag::Unit))?;
        if token.is(Tag::Weekend) {
            let led = self.before(i, 2).is(Tag::Lead) || self.before(i, 2).is(Tag::WeakLead);
            return self.bare_weekdays(i).filter(|_| before.is(Tag::The) && led);
        }
        if let Some(date) = self.dated_weekday(i) {
            return Some(date);
        }
        let shift = self.skip(i + 1, Tag::Of);
        if let (Some(weeks), Some(WEEK)) = (self.at(shift).value(Tag::Shift), self.at(shift + 1).value(Tag::Unit)) {
            return Reading::relative(shift + 2, Period::weekdays(self.today, weeks, days));
        }
        let led = self.depth > 0 || (before.is(Tag::Lead) && !before.is(Tag::In));
        let word = token.is(Tag::Ambiguous) && !(led && (token.shape == Shape::Capital || !self.at(i + 1).is_word()));
        // "a Sunday", "that Friday", "the first Monday of every month"
        let other = [Tag::Article, Tag::Owner, Tag::Ordinal, Tag::Last].into_iter().any(|tag| before.is(tag));
        let monthly = self.at(i + 1).is(Tag::Of) && (self.at(i + 2).is(Tag::The) || self.at(i + 2).is(Tag::Owner));
        self.bare_weekdays(i).filter(|_| !word && !other && !monthly)
    }
}
