//! Time, and whose day it is.

use jiff::{
    Timestamp,
    civil::Date,
    tz::{Offset, TimeZone},
};
use recalld_core::{
    item,
    settings::{self, Settings},
};
use serde::{Deserialize, Serialize};

use crate::Engine;

/// The daemon's own time and place.
pub trait Clock: Send + Sync {
    /// The present.
    fn now(&self) -> Timestamp;
    /// The zone of users who have not named one.
    fn zone(&self) -> TimeZone;
}

/// The machine's clock.
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn zone(&self) -> TimeZone {
        TimeZone::system()
    }
}

/// A time as a caller gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Moment {
    /// The instant.
    pub time: Timestamp,
    /// The offset that it was written with. UTC counts as none: programs write it wherever their users are.
    pub offset: Option<Offset>,
}

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Self {
        Self { time, offset: None }
    }
}

/// A moment with its offset in seconds.
type Stored = (Timestamp, Option<i32>);

impl From<Stored> for Moment {
    fn from((time, seconds): Stored) -> Self {
        Self { time, offset: seconds.map(item::offset) }
    }
}

impl From<Moment> for Stored {
    fn from(moment: Moment) -> Self {
        (moment.time, moment.offset.map(Offset::seconds))
    }
}

impl Moment {
    pub(crate) fn offset_in(self, zone: &TimeZone) -> Offset {
        self.offset.unwrap_or_else(|| zone.to_offset(self.time))
    }

    pub(crate) fn day_in(self, zone: &TimeZone) -> Date {
        self.offset_in(zone).to_datetime(self.time).date()
    }
}

impl Engine {
    /// The request's zone, or else the user's, or else the machine's.
    pub(crate) fn zone(&self, asked: Option<&TimeZone>, settings: &Settings) -> TimeZone {
        asked.cloned().or_else(|| settings::time_zone(&settings.time_zone).ok()?).unwrap_or_else(|| self.clock.zone())
    }
}
