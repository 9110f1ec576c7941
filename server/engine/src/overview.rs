//! Overview: how one user's memory has grown and been corrected, day by day, read off what is held now.

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use recalld_core::{
    id::Owner,
    invalid::Invalid,
    memory::{Action, Memory, Status},
};

use crate::{Engine, error::Result};

const DEFAULT_DAYS: usize = 30;
const MOST_DAYS: usize = 366;

/// Figures on one user.
#[derive(Debug, Default)]
pub struct Overview {
    /// The memories that hold now.
    pub active: usize,
    /// The others.
    pub inactive: usize,
    /// The stored turns.
    pub messages: usize,
    /// Oldest first, and ending today.
    pub days: Vec<Day>,
}

/// One day of an overview.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Day {
    /// Which day.
    pub date: Date,
    /// The memories that had been said by its end.
    pub memories: usize,
    /// The messages that had been said by its end.
    pub messages: usize,
    /// Its rewordings by a user or a caller.
    pub edited: usize,
    /// Its withdrawals.
    pub withdrawn: usize,
    /// Its returns from the archive or the past.
    pub restored: usize,
}

/// The days of an overview, and the moment at which each begins.
struct Calendar {
    days: Vec<Day>,
    starts: Vec<Timestamp>,
}

impl Calendar {
    fn ending(now: Timestamp, zone: &TimeZone, count: usize) -> Self {
        let dates = zone.to_datetime(now).date().series(-1.day()).take(count);
        let dated = dates.filter_map(|date| {
            Some((Day { date, ..Day::default() }, zone.to_timestamp(date.to_datetime(Default::default())).ok()?))
        });
        let (mut days, mut starts): (Vec<_>, Vec<_>) = dated.unzip();
        days.reverse();
        starts.reverse();
        Self { days, starts }
    }

    /// `None` before the first day. A time in the future counts as today, so that today's totals are the user's.
    fn day_of(&mut self, time: Timestamp) -> Option<&mut Day> {
        self.days.get_mut(self.starts.partition_point(|&start| start <= time).checked_sub(1)?)
    }

    fn count_corrections(&mut self, memory: &Memory) {
        for (before, version) in memory.versions().zip(memory.versions().skip(1)) {
            let Some(day) = self.day_of(version.recorded_at) else { continue };
            match version.action {
                Action::Edited => day.edited += 1,
                Action::Retracted if before.status != Status::Archived => day.withdrawn += 1,
                Action::Restored if before.status != Status::Pending => day.restored += 1,
                _ => {}
            }
        }
    }
}

impl Engine {
    /// The last `days` days, or 30 for 0, over all of the user's projects.
    pub fn overview(&self, owner: &Owner, days: usize, zone: Option<&TimeZone>) -> Result<Overview> {
        if days > MOST_DAYS {
            return Err(Invalid::new("days", format!("must be from 1 to {MOST_DAYS}")).into());
        }
        self.read(owner, |held| {
            let (now, zone) = (self.clock.now(), self.zone(zone, &held.account.settings));
            let mut calendar = Calendar::ending(now, &zone, if days == 0 { DEFAULT_DAYS } else { days });
            let (mut overview, mut so_far) = (Overview::default(), Day::default());
            for (_, entry) in held.entries() {
                let day = calendar.day_of(entry.item.time()).unwrap_or(&mut so_far);
                if let Some(memory) = entry.item.memory() {
                    day.memories += 1;
                    let is_active = memory.status(now) == Status::Active;
                    *if is_active { &mut overview.active } else { &mut overview.inactive } += 1;
                    calendar.count_corrections(memory);
                } else {
                    day.messages += 1;
                    overview.messages += 1;
                }
            }
            for day in &mut calendar.days {
                so_far.memories += day.memories;
                so_far.messages += day.messages;
                (day.memories, day.messages) = (so_far.memories, so_far.messages);
            }
            Ok(Overview { days: calendar.days, ..overview })
        })
    }
}
