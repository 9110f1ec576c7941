//! Lengths of time ("three weeks", "a few days", "一年半"), and the periods that they reach from a day.

use jiff::{Span, civil::Date};

use super::{
    calendar::{DAY, MONTH, Period, QUARTER, WEEK, YEAR, add_days},
    lexicon::Tag,
    reader::Reader,
    tokens::Shape,
};

/// From `least` to `most` of a unit, which is given by its nominal days.
#[derive(Debug, Clone, Copy)]
pub(super) struct Amount {
    least: i32,
    most: i32,
    pub unit: i32,
}

impl Amount {
    pub fn one(unit: i32) -> Self {
        Self { least: 1, most: 1, unit }
    }

    /// With half a unit more, counted in a smaller unit.
    fn and_a_half(self) -> Self {
        let (each, unit) = if self.unit >= YEAR { (self.unit / YEAR * 12, MONTH) } else { (self.unit, DAY) };
        let count = self.least * each + each / 2;
        let slack = if unit == DAY { each / 10 } else { 0 };
        Self { least: count - slack, most: count + slack, unit }
    }

    fn step(self, from: Date, count: i32) -> Option<Date> {
        let months = match self.unit {
            MONTH | QUARTER => self.unit / MONTH,
            YEAR.. => self.unit / YEAR * 12,
            days => return add_days(from, days * count),
        };
        from.checked_add(Span::new().try_months(months * count).ok()?).ok()
    }

    /// The time this long before (`sign` -1) or after (1) `from`, as exact as the unit: "two months ago" is a month.
    pub fn away(self, from: Date, sign: i32) -> Option<Period> {
        let (near, far) = (self.step(from, sign * self.least)?, self.step(from, sign * self.most)?);
        let blur = |date| match self.unit {
            0 => None,
            DAY => Some(Period::day(date)),
            WEEK..MONTH => Period::around(date, -3, 3),
            unit => Period::unit(date, unit.min(YEAR), 0),
        };
        Some(Period { first: blur(near.min(far))?.first, last: blur(near.max(far))?.last })
    }

    /// The time from `from` until this long before or after it.
    pub fn stretch(self, from: Date, sign: i32) -> Option<Period> {
        let far = self.step(from, sign * self.most).filter(|_| self.unit > 0)?;
        Some(Period { first: far.min(from), last: far.max(from) })
    }
}

impl Reader<'_> {
    /// The amount at `i`, and the index after it.
    pub fn amount(&self, i: usize) -> Option<(Amount, usize)> {
        let (least, most, mut next) = self.count(i)?;
        let counted = self.at(next).is(Tag::Classifier);
        next = self.skip(next, Tag::Classifier);
        let (mut half, mut over) = (self.at(next).is(Tag::Half), self.at(next).is(Tag::Over));
        next += usize::from(half || over);
        let unit = self.at(next).value(Tag::Unit)?;
        // 三月 is March; three months are 三个月.
        if unit == MONTH && self.at(next).shape == Shape::Han && !counted && !half {
            return None;
        }
        next += 1;
        if !half && !over {
            (half, over) = (self.at(next).is(Tag::Half), self.at(next).is(Tag::Over));
            next += usize::from(half || over);
        }
        let amount = Amount { least, most: most + i32::from(over), unit };
        let half = half || self.at(i).is(Tag::Half);
        (most < 1000).then(|| (if half && unit > 0 { amount.and_a_half() } else { amount }, next))
    }

    /// The least and most that the count at `i` can mean, and the index after it.
    fn count(&self, i: usize) -> Option<(i32, i32, usize)> {
        let token = self.at(i);
        if let Some(most) = token.value(Tag::Few) {
            return Some((if most > 10 { 11 } else { 2 }, most, i + 1));
        }
        if token.is(Tag::Half) {
            return Some((0, 0, i + 1));
        }
        let count = token.value(Tag::Number).or(token.is(Tag::Article).then_some(1)).filter(|&count| count < 1000)?;
        if token.shape == Shape::Numerals(2) {
            // 两三天
            return (count % 10 == count / 10 + 1).then_some((count / 10, count % 10, i + 1));
        }
        let (joint, second) = (self.at(i + 1), self.at(i + 2).value(Tag::Number).filter(|&second| second < 1000));
        match second {
            Some(_) if joint.is_mark('.') => Some((count, count + 1, i + 3)),
            Some(most) if most > count && (joint.is_mark('-') || joint.is(Tag::To) || self.spelling(i + 1) == "or") => {
                Some((count, most, i + 3))
            }
            _ => Some((count, count, i + 1)),
        }
    }
}
