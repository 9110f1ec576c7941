//! Periods and their arithmetic. Whatever would leave the calendar gives `None`.

use std::ops::RangeInclusive;

use jiff::{SignedDuration, civil::Date};

/// Outside these, four digits are far likelier an amount than a year.
pub(super) const YEARS: RangeInclusive<i32> = 1800..=2199;

// The nominal lengths that the word lists give to units.
pub(super) const DAY: i32 = 1;
pub(super) const WEEK: i32 = 7;
pub(super) const MONTH: i32 = 30;
pub(super) const QUARTER: i32 = 90;
pub(super) const YEAR: i32 = 365;

/// A run of whole days.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Period {
    /// Its first day.
    pub first: Date,
    /// Its last day, which is part of it.
    pub last: Date,
}

impl Period {
    /// The period of one day.
    pub fn day(date: Date) -> Self {
        Self { first: date, last: date }
    }

    /// How many days it holds.
    pub fn days(&self) -> i32 {
        days_from(self.first, self.last) + 1
    }

    /// The days from the end of the earlier period to the start of the later: 0 if they overlap, 1 if they touch.
    pub fn gap(&self, other: &Self) -> i32 {
        days_from(self.last, other.first).max(days_from(other.last, self.first)).max(0)
    }

    pub(super) fn on(year: i32, month: i32, day: i32) -> Option<Self> {
        Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok().map(Self::day)
    }

    /// `count` months from `month`, which may run over or under the year.
    pub(super) fn months(year: i32, month: i32, count: i32) -> Option<Self> {
        let start = |month: i32| Self::on(year + (month - 1).div_euclid(12), (month - 1).rem_euclid(12) + 1, 1);
        Some(Self { first: start(month)?.first, last: start(month + count - 1)?.first.last_of_month() })
    }

    pub(super) fn year(year: i32) -> Option<Self> {
        Self::months(year, 1, 12)
    }

    /// From `first` days after `date` to `last` days after it.
    pub(super) fn around(date: Date, first: i32, last: i32) -> Option<Self> {
        Some(Self { first: add_days(date, first)?, last: add_days(date, last)? })
    }

    /// The days `first` to `last` (1 for Monday) of the week `shift` weeks from the one that holds `date`.
    pub(super) fn weekdays(date: Date, shift: i32, (first, last): (i32, i32)) -> Option<Self> {
        let sunday = shift * 7 - i32::from(date.weekday().to_monday_one_offset());
        Self::around(date, sunday + first, sunday + last)
    }

    /// The calendar week, month, quarter or year that is `shift` of them from the one that holds `date`.
    pub(super) fn unit(date: Date, unit: i32, shift: i32) -> Option<Self> {
        let (year, month) = (i32::from(date.year()), i32::from(date.month()));
        match unit {
            WEEK => Self::weekdays(date, shift, (1, 7)),
            MONTH => Self::months(year, month + shift, 1),
            QUARTER => Self::months(year, month - (month - 1) % 3 + shift * 3, 3),
            YEAR => Self::year(year + shift),
            _ => None,
        }
    }

    /// Its thirds (1 to 3) or halves (4 and 5), in whole months where they divide evenly.
    pub(super) fn part(self, part: i32) -> Option<Self> {
        let (index, parts) = if part <= 3 { (part - 1, 3) } else { (part - 4, 2) };
        let months = (self.days() + 15) / 30;
        if self.is_whole_months() && months % parts == 0 {
            let each = months / parts;
            return Self::months(self.first.year().into(), i32::from(self.first.month()) + index * each, each);
        }
        let each = if months == 1 && self.is_whole_months() { 30 } else { self.days() } / parts;
        if each == 0 {
            return Some(self);
        }
        let piece = Self::around(self.first, index * each, (index + 1) * each - 1)?;
        Some(if index + 1 == parts { Self { last: self.last, ..piece } } else { piece })
    }

    /// Its `nth` run of these weekdays, or with `None` its last. A week is any seven days.
    pub(super) fn nth(self, nth: Option<i32>, weekdays: (i32, i32)) -> Option<Self> {
        let found = match (nth, weekdays) {
            (Some(6..), _) => return None,
            (Some(nth), (1, 7)) => Self::around(self.first, nth * 7 - 7, nth * 7 - 1)?,
            (None, (1, 7)) => Self::around(self.last, -6, 0)?,
            (Some(nth), _) => {
                let missed = Self::weekdays(self.first, 0, weekdays)?.first < self.first;
                Self::weekdays(self.first, nth - 1 + i32::from(missed), weekdays)?
            }
            (None, _) => pick(self.last, Direction::Back, |shift| Self::weekdays(self.last, shift, weekdays))?,
        };
        (found.gap(&self) == 0).then_some(found)
    }

    pub(super) fn is_whole_months(self) -> bool {
        self.first.day() == 1 && self.last == self.last.last_of_month()
    }
}

fn days_from(from: Date, to: Date) -> i32 {
    (to.duration_since(from).as_hours() / 24) as i32
}

pub(super) fn add_days(date: Date, days: i32) -> Option<Date> {
    date.checked_add(SignedDuration::from_hours(i64::from(days) * 24)).ok()
}

/// Which occurrence of something that repeats is meant. One that holds today suits every direction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Back,
    Ahead,
    Nearest,
}

/// The occurrence nearest to `today` in `direction`. `occurrence` takes a count of cycles from the present one.
pub(super) fn pick(today: Date, direction: Direction, occurrence: impl Fn(i32) -> Option<Period>) -> Option<Period> {
    let nearest = |shifts: RangeInclusive<i32>| {
        let suits = |period: &Period| match direction {
            Direction::Back => period.first <= today,
            Direction::Ahead => period.last >= today,
            Direction::Nearest => true,
        };
        shifts.filter_map(&occurrence).filter(suits).min_by_key(|period| period.gap(&Period::day(today)))
    };
    // The wider search is for 29 February and the 31st.
    nearest(-1..=1).or_else(|| nearest(-4..=4))
}

/// Something that comes once a year.
#[derive(Debug, Clone, Copy)]
pub(super) enum Yearly {
    Months { first: i32, count: i32 },
    Days { month: i32, day: i32, further: i32 },
}

impl Yearly {
    pub fn month(month: i32) -> Self {
        Self::Months { first: month, count: 1 }
    }

    pub fn day(month: i32, day: i32) -> Self {
        Self::Days { month, day, further: 0 }
    }

    pub fn in_year(self, year: i32) -> Option<Period> {
        match self {
            Self::Months { first, count } => Period::months(year, first, count),
            Self::Days { month, day, further } => Period::around(Period::on(year, month, day)?.first, 0, further),
        }
    }
}
