//! Periods as day numbers, which are quick to compare.

use jiff::civil::Date;

use crate::dates::Period;

/// A run of days, counted from 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Days {
    first: i32,
    last: i32,
}

fn number(date: Date) -> i32 {
    (date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24) as i32
}

impl From<Period> for Days {
    fn from(period: Period) -> Self {
        Self { first: number(period.first), last: number(period.last) }
    }
}

impl From<Date> for Days {
    fn from(date: Date) -> Self {
        let day = number(date);
        Self { first: day, last: day }
    }
}

impl Days {
    fn length(self) -> f32 {
        (self.last - self.first + 1) as f32
    }

    pub(super) fn years_earlier(self, years: i32) -> Self {
        let days = (years as f32 * 365.25).round() as i32;
        Self { first: self.first - days, last: self.last - days }
    }

    /// The days from the end of `other` to the start of this run, if it is later.
    pub(super) fn after(self, other: Self) -> f32 {
        (self.first - other.last).max(0) as f32
    }

    /// From 1 inside this period, falling over about `scale` days. People tell of things after they happen, so it
    /// falls more slowly on that side.
    pub(super) fn nearness(self, said: Self, scale: f32) -> f32 {
        let gap = (said.after(self) + 2.0 * self.after(said)) / scale;
        1.0 / (1.0 + gap * gap)
    }

    /// From 1 when `named` lies within this period, falling as it is vaguer. 0 when they do not meet.
    pub(super) fn agreement(self, named: Self) -> f32 {
        let meet = self.first <= named.last && named.first <= self.last;
        if meet { (self.length() / named.length()).min(1.0).sqrt().sqrt() } else { 0.0 }
    }
}
