//! Reads a time as programs, spreadsheets and people write it.

use std::sync::LazyLock;

use clap::ValueEnum;
use jiff::{
    SignedDuration, Timestamp,
    civil::{self, Date, DateTime},
    fmt::temporal::Pieces,
    tz::{Offset, TimeZone},
};
use regex::{Captures, Regex};

use super::columns::narrow;

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) (?<part>上午|下午)? \s* (?<hour>[0-9]{1,2}) : (?<minute>[0-9]{2})
        (?: : (?<second>[0-9]{2}) (?: [.,] (?<fraction>[0-9]{1,9}) )? )? \s* (?: (?<half>[ap]) \.? m \.? )? \s*
        (?<utc> z | utc | gmt )? \s* (?: (?<hours>[+-][0-9]{1,2}) (?: :? (?<minutes>[0-9]{2}) )? )? (?: \s+ utc )?";
    Regex::new(pattern).expect("it is valid")
});
static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[0-9]+|[^0-9\s,./年月日-]+").expect("it is valid"));
const MONTHS: &str = "january february march april may june july august september october november december";
const IDLE_WORDS: &str = "t at of st nd rd th monday tuesday wednesday thursday friday saturday sunday";
const LONGEST: usize = 64;

/// Which comes first in a date such as 03/04/2026.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Time {
    pub instant: Timestamp,
    /// RFC 3339.
    pub text: String,
    /// The same in whatever zone the file is read, so that ids can be made from it.
    pub stable: DateTime,
}

/// Reads the times of one file, and keeps what they say of its way of writing them.
pub(super) struct Times {
    zone: TimeZone,
    order: Option<DateOrder>,
    /// By [`DateOrder`], whether some date can be read only in that order.
    shown: [bool; 2],
    /// The first date that was read on a guess.
    pub ambiguous: Option<String>,
    pub lacked_offset: bool,
}

impl Times {
    pub fn new(zone: TimeZone, order: Option<DateOrder>) -> Self {
        Self { zone, order, shown: [false; 2], ambiguous: None, lacked_offset: false }
    }

    pub fn order_shown(&self) -> Option<DateOrder> {
        (self.shown[0] != self.shown[1]).then_some(if self.shown[0] { DateOrder::Dmy } else { DateOrder::Mdy })
    }

    /// `None` for a blank, or a word that stands for one.
    pub fn read(&mut self, text: &str) -> Result<Option<Time>, String> {
        let text = text.trim();
        if ["", "null", "none", "n/a", "nan", "nat"].iter().any(|blank| text.eq_ignore_ascii_case(blank)) {
            return Ok(None);
        }
        let time = (text.len() <= LONGEST).then(|| self.parse(&text.chars().map(narrow).collect::<String>())).flatten();
        time.map(Some).ok_or_else(|| {
            let shown = &text[..text.floor_char_boundary(LONGEST)];
            format!("time: {shown:?} cannot be read; write it as 2026-03-01 09:00 or 2026-03-01T09:00:00+08:00")
        })
    }

    fn parse(&mut self, text: &str) -> Option<Time> {
        let (wall, offset) = number(text).or_else(|| iso(text)).or_else(|| self.spelled(&text.to_lowercase()))?;
        self.lacked_offset |= offset.is_none();
        let instant = offset.map_or_else(|| self.zone.to_timestamp(wall), |offset| offset.to_timestamp(wall)).ok()?;
        let stable = offset.map_or(wall, |_| Offset::UTC.to_datetime(instant));
        let offset = offset.unwrap_or_else(|| self.zone.to_offset(instant));
        let is_local = offset != Offset::UTC && offset.seconds() % 60 == 0;
        let text = if is_local { instant.display_with_offset(offset).to_string() } else { instant.to_string() };
        (wall.year() > 1 && offset.seconds().abs() < 86_400).then_some(Time { instant, text, stable })
    }

    fn spelled(&mut self, text: &str) -> Option<(DateTime, Option<Offset>)> {
        let Some(clock) = CLOCK.captures(text) else { return Some((self.date(text)?.into(), None)) };
        let around = clock.get(0)?.range();
        let (time, offset) = clock_time(&clock)?;
        Some((self.date(&format!("{} {}", &text[..around.start], &text[around.end..]))?.to_datetime(time), offset))
    }

    fn date(&mut self, text: &str) -> Option<Date> {
        let (mut numbers, mut month) = (Vec::new(), None);
        for token in TOKEN.find_iter(text).map(|token| token.as_str()) {
            let names = |word: &str| word == token || (token.len() >= 3 && word.starts_with(token));
            if let Ok(number) = token.parse::<i16>() {
                numbers.push((number, token.len()));
            } else if let Some(index) = MONTHS.split(' ').position(names).filter(|_| month.is_none()) {
                month = Some(index as i16 + 1);
            } else if !IDLE_WORDS.split(' ').any(names) {
                return None;
            }
        }
        let date = |(year, digits): (i16, usize), month: i16, day: i16| {
            let century = if digits == 4 {
                0
            } else if year < 70 {
                2000
            } else {
                1900
            };
            let year = matches!(digits, 2 | 4).then(|| year + century)?;
            Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
        };
        match (month, &numbers[..]) {
            (Some(month), &[year @ (_, 4), (day, _)] | &[(day, _), year]) => date(year, month, day),
            (None, &[year, (month, _), (day, _)]) if year.1 == 4 || text.contains('年') => date(year, month, day),
            (None, &[(first, _), (second, _), year]) => {
                self.choose([date(year, second, first), date(year, first, second)], text)
            }
            _ => None,
        }
    }

    /// `readings` are by [`DateOrder`].
    fn choose(&mut self, readings: [Option<Date>; 2], text: &str) -> Option<Date> {
        match (self.order, readings) {
            (Some(order), _) => readings[order as usize],
            (None, [Some(day_first), Some(month_first)]) => {
                // Those who write dates with dots put the day first.
                if day_first != month_first && !text.contains('.') {
                    self.ambiguous.get_or_insert_with(|| text.trim().into());
                }
                Some(day_first)
            }
            (None, [day_first, month_first]) => {
                self.shown = [self.shown[0] || day_first.is_some(), self.shown[1] || month_first.is_some()];
                day_first.or(month_first)
            }
        }
    }
}

fn iso(text: &str) -> Option<(DateTime, Option<Offset>)> {
    let pieces = Pieces::parse(text).ok()?;
    Some((pieces.date().to_datetime(pieces.time().unwrap_or_default()), pieces.to_numeric_offset()))
}

/// A spreadsheet's serial day, a time with no separators, or a count since 1970, whose size tells its unit.
fn number(text: &str) -> Option<(DateTime, Option<Offset>)> {
    let value: f64 = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.').then(|| text.parse().ok())??;
    let microseconds = match value {
        20_000.0..80_000.0 => {
            let seconds = SignedDuration::from_secs((value * 86_400.0).round() as i64);
            return Some((DateTime::from(civil::date(1899, 12, 30)).checked_add(seconds).ok()?, None));
        }
        1e8..1e10 => value * 1e6,
        // The gap is where a date and time in twelve digits would pass for the 1970s.
        1e11..1.9e11 | 2.2e11..1e13 => value * 1e3,
        1e13..1e14 => return Some((DateTime::strptime("%Y%m%d%H%M%S", text).ok()?, None)),
        1e14..1e16 => value,
        1e17..1e19 => value / 1e3,
        _ => return None,
    };
    let instant = Timestamp::from_microsecond(microseconds.round() as i64).ok()?;
    Some((Offset::UTC.to_datetime(instant), Some(Offset::UTC)))
}

fn clock_time(clock: &Captures) -> Option<(civil::Time, Option<Offset>)> {
    let part = |name| clock.name(name).map_or("", |part| part.as_str());
    let number = |name| part(name).parse::<i8>().unwrap_or(0);
    let hour = match (part("half"), part("part"), number("hour")) {
        ("p", _, hour @ ..=11) | (_, "下午", hour @ ..=11) => hour + 12,
        ("a", _, 12) | (_, "上午", 12) => 0,
        (.., hour) => hour,
    };
    let nanoseconds = format!("{:0<9}", part("fraction")).parse().ok()?;
    let time = civil::Time::new(hour, number("minute"), number("second"), nanoseconds).ok()?;
    let minutes = i32::from(number("hours").abs()) * 60 + i32::from(number("minutes"));
    let offset = Offset::from_seconds(minutes * if part("hours").starts_with('-') { -60 } else { 60 }).ok()?;
    Some((time, ([part("utc"), part("hours")] != ["", ""]).then_some(offset)))
}
