//! Chinese time expressions. They run from the large to the small, so each step narrows the period so far.

use super::{
    calendar::{Direction, MONTH, Period, WEEK, YEAR, Yearly},
    lexicon::Tag,
    reader::{Footing, Reader, Reading},
    tokens::Shape,
};

impl Reader<'_> {
    pub fn chinese(&self, i: usize) -> Option<Reading> {
        let reading = self
            .near_day(i)
            .or_else(|| self.han_year(i))
            .or_else(|| self.within_year(i, None))
            .or_else(|| self.han_shifted(i))
            .or_else(|| self.han_counted(i))
            .or_else(|| self.han_bare(i))?;
        // The weekday in 5月8日（周一） adds nothing.
        let weekday = self.skip_mark(reading.end, '(');
        let named = self.at(weekday).is(Tag::Weekday) && reading.period.days() == 1 && !self.at(i).is(Tag::Weekday);
        let end = if weekday > reading.end { self.skip_mark(weekday + 1, ')') } else { weekday + 1 };
        Some(if named { Reading { end, ..reading } } else { reading })
    }

    fn is_unit(&self, i: usize, unit: i32) -> bool {
        self.at(i).shape == Shape::Han && self.at(i).value(Tag::Unit) == Some(unit)
    }

    /// 2023年 or 去年, and whatever narrows it.
    fn han_year(&self, i: usize) -> Option<Reading> {
        let (year, end, footing) = if let Some(shift) = self.at(i).value(Tag::Year) {
            (self.this_year() + shift, i + 1, Footing::Relative)
        } else {
            self.is_unit(i + 1, YEAR).then_some(())?;
            // 23年5月, but not 23年 alone, which is as often a length.
            let two = matches!(self.at(i).shape, Shape::Digits(2) | Shape::Numerals(2)) && self.is_unit(i + 3, MONTH);
            let short = self
                .at(i)
                .value(Tag::Number)
                .filter(|&short| two && short < 100 && self.within_year(i + 2, None).is_some());
            (self.year_number(i).or(short.map(|short| self.full_year(short)))?, i + 2, Footing::Absolute)
        };
        let whole = Reading::new(end, Period::year(year)?, footing);
        let next = self.skip(end, Tag::Of);
        if let Some(inside) = self.within_year(next, Some(year)) {
            return whole.refined(inside.end, Some(inside.period));
        }
        // 2000年前 is two thousand years ago.
        (year % 1000 != 0 || !self.at(end).is(Tag::Ago)).then_some(())?;
        Some(self.han_part(whole, if self.is_unit(next, YEAR) { next + 1 } else { end }).unwrap_or(whole))
    }

    /// 5月8日, 五月下旬, 夏天 or 国庆, in `year` if one was named.
    fn within_year(&self, i: usize, year: Option<i32>) -> Option<Reading> {
        let settle = |end, yearly: Yearly| match year {
            Some(year) => Some(Reading::new(end, yearly.in_year(year)?, Footing::Absolute)),
            None => self.yearless(end, yearly),
        };
        if let Some(occasion) = self.occasion(i) {
            let seasonal = self.at(i).is(Tag::Holiday) || self.at(i).sense.value % 100 != 6;
            return Some(Reading { generic: year.is_none() && seasonal, ..settle(i + 1, occasion)? });
        }
        let month = self.at(i).value(Tag::Number).filter(|month| (1..=12).contains(month))?;
        // 3到5月
        let joined = self.at(i + 1).is(Tag::To) || self.at(i + 1).is_mark('-');
        let last = self.at(i + 2).value(Tag::Number).filter(|last| joined && (month..=12).contains(last));
        if let Some(last) = last.filter(|_| self.is_unit(i + 3, MONTH)) {
            return settle(i + 4, Yearly::Months { first: month, count: last - month + 1 });
        }
        self.is_unit(i + 1, MONTH).then_some(())?;
        match self.han_days(i + 2) {
            Some((day, further, end)) => settle(end, Yearly::Days { month, day, further }),
            None => settle(i + 2, Yearly::month(month)).map(|whole| self.within_month(whole)),
        }
    }

    /// 8日 or 5到10号 after a month: the first day, the further days, and the index after them.
    fn han_days(&self, i: usize) -> Option<(i32, i32, usize)> {
        let number = |i: usize| self.at(i).value(Tag::Number).filter(|day| (1..=31).contains(day));
        let day = number(i)?;
        let joined = self.at(i + 1).is(Tag::To) || self.at(i + 1).is_mark('-');
        match number(i + 2).filter(|&last| joined && last > day && self.at(i + 3).is(Tag::DayMark)) {
            Some(last) => Some((day, last - day, i + 4)),
            None if self.at(i + 1).is(Tag::DayMark) => Some((day, 0, i + 2)),
            None => {
                (self.at(i).is_digits() && self.at(i + 1).is_break() && !self.is_quantity(i)).then_some((day, 0, i + 1))
            }
        }
    }

    /// Narrows a month by the 下旬 or 第二个周末 after it.
    fn within_month(&self, month: Reading) -> Reading {
        let i = self.skip(month.end, Tag::Of);
        let nth = self.at(i + 1).value(Tag::Number).filter(|_| self.at(i).is(Tag::Nth));
        let counted = || {
            (nth.is_some() || self.at(i).is(Tag::Last)).then_some(())?;
            let at = self.skip(i + 1 + usize::from(nth.is_some()), Tag::Classifier);
            month.refined(at + 1, month.period.nth(nth, self.weekdays(at)?))
        };
        let part = if self.is_unit(month.end, MONTH) { month.end + 1 } else { month.end };
        self.han_part(month, part).or_else(counted).unwrap_or(month)
    }

    fn han_part(&self, whole: Reading, i: usize) -> Option<Reading> {
        let part = self.at(i).value(Tag::Part).filter(|_| self.at(i).shape == Shape::Han)?;
        whole.refined(i + 1, whole.period.part(part))
    }

    /// 上周五, 下个月初, 最近三天.
    fn han_shifted(&self, i: usize) -> Option<Reading> {
        let shift = self.at(i).value(Tag::Shift)?;
        if self.at(i).is(Tag::Stretch) {
            let (amount, end) = self.amount(self.skip(i + 1, Tag::Of))?;
            return Reading::relative(end, amount.stretch(self.today, shift));
        }
        let at = self.skip(i + 1, Tag::Classifier);
        if let Some(mut days) = self.weekdays(at) {
            // 上周的周三
            let (mut end, day) = (at + 1, self.skip(at + 1, Tag::Of));
            if let Some(named) = self.weekdays(day).filter(|_| self.is_unit(at, WEEK) && !self.at(day).is(Tag::Unit)) {
                (days, end) = (named, day + 1);
            }
            return Reading::relative(end, Period::weekdays(self.today, shift, days));
        }
        // Years have words of their own, and 上年纪 is no date.
        let unit = self.at(at).value(Tag::Unit).filter(|&unit| unit != YEAR)?;
        let whole = Reading::relative(at + 1, Period::unit(self.today, unit, shift))?;
        match self.han_days(self.skip(at + 1, Tag::Of)).filter(|_| unit == MONTH) {
            Some((day, further, end)) => {
                let (year, month) = (whole.period.first.year().into(), whole.period.first.month().into());
                whole.refined(end, Yearly::Days { month, day, further }.in_year(year))
            }
            None => Some(self.within_month(whole)),
        }
    }

    /// 三天前, 一周后.
    fn han_counted(&self, i: usize) -> Option<Reading> {
        let (amount, end) = self.amount(i).filter(|_| !self.before(i, 1).is(Tag::Nth))?;
        // In a story, 三天后 counts from the event before it.
        let hence = self.at(end).is(Tag::Hence) && self.direction != Direction::Back;
        (hence || self.at(end).is(Tag::Ago)).then_some(())?;
        Reading::relative(end + 1, amount.away(self.today, if hence { 1 } else { -1 }))
    }

    /// 周五, 月底 or 15号, with nothing larger named.
    fn han_bare(&self, i: usize) -> Option<Reading> {
        let (before, next) = (self.before(i, 1), self.at(i + 1));
        if [Tag::Number, Tag::Classifier, Tag::Few, Tag::Half, Tag::Address].into_iter().any(|tag| before.is(tag)) {
            return None;
        }
        if let Some(unit) = [MONTH, YEAR].into_iter().find(|&unit| self.is_unit(i, unit)) {
            let part = next.value(Tag::Part).filter(|_| unit == MONTH || !next.is(Tag::Ambiguous))?;
            return self.cyclic(i + 2, |shift| Period::unit(self.today, unit, shift)?.part(part));
        }
        if next.is(Tag::DayMark) {
            let cued = [Tag::DayCue, Tag::Daypart, Tag::Ago, Tag::To].into_iter().any(|tag| self.at(i + 2).is(tag));
            let day = self.at(i).value(Tag::Number).filter(|_| self.depth > 0 || (cued && self.at(i).is_digits()))?;
            return self.bare_day(i + 2, day);
        }
        self.bare_weekdays(i)
    }
}
