//! Each user's recalls of the last day, by the hour. They are held in memory only, and read by GetOverview.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use recalld_core::id::{Owner, TenantId, UserId};

const HOURS: i64 = 24;
/// Past this many in one tenant, the half that has been idle longest is dropped. A tenant never costs another its own.
const MOST_USERS: usize = 20_000;

/// One user's recalls in one hour.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Hour {
    /// Hours since 1970.
    number: i64,
    pub recalls: u32,
    pub empty: u32,
    pub spent: Duration,
    pub slowest: Duration,
}

impl Hour {
    pub fn start(&self) -> Timestamp {
        Timestamp::from_second(self.number * 3600).unwrap_or_default()
    }
}

#[derive(Default)]
struct Tally {
    last: Timestamp,
    /// Those that had a recall.
    hours: Vec<Hour>,
}

#[derive(Default)]
pub(crate) struct Activity(Mutex<HashMap<TenantId, HashMap<UserId, Tally>>>);

impl Activity {
    pub fn note(&self, owner: &Owner, now: Timestamp, took: Duration, hits: usize) {
        let (tenants, number) = (&mut *self.0.lock(), now.as_second() / 3600);
        let users = tenants.entry(owner.tenant.clone()).or_default();
        if users.len() > MOST_USERS {
            let mut lasts: Vec<_> = users.values().map(|tally| tally.last).collect();
            let middle = *lasts.select_nth_unstable(MOST_USERS / 2).1;
            users.retain(|_, tally| tally.last > middle);
        }
        let tally = users.entry(owner.user.clone()).or_default();
        tally.last = now;
        tally.hours.retain(|hour| hour.number > number - HOURS);
        let at = tally.hours.iter().rposition(|hour| hour.number == number).unwrap_or_else(|| {
            tally.hours.push(Hour { number, ..Hour::default() });
            tally.hours.len() - 1
        });
        let hour = &mut tally.hours[at];
        hour.recalls += 1;
        hour.empty += u32::from(hits == 0);
        (hour.spent, hour.slowest) = (hour.spent + took, hour.slowest.max(took));
    }

    /// Every hour up to the present one, oldest first.
    pub fn last_day(&self, owner: &Owner, now: Timestamp) -> Vec<Hour> {
        let (tenants, present) = (self.0.lock(), now.as_second() / 3600);
        let tally = tenants.get(&owner.tenant).and_then(|users| users.get(&owner.user));
        let hour = |number| {
            let counted = tally.and_then(|tally| tally.hours.iter().find(|hour| hour.number == number));
            counted.copied().unwrap_or(Hour { number, ..Hour::default() })
        };
        (present - HOURS + 1..=present).map(hour).collect()
    }

    pub fn forget(&self, owner: &Owner) {
        if let Some(users) = self.0.lock().get_mut(&owner.tenant) {
            users.remove(&owner.user);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(tenant: &str, user: &str) -> Owner {
        Owner { tenant: TenantId::new(tenant).unwrap(), user: UserId::new(user).unwrap() }
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + second).unwrap()
    }

    #[test]
    fn a_recall_counts_in_its_hour_for_a_day() {
        let (activity, ana) = (Activity::default(), owner("acme", "ana"));
        for (second, millis, hits) in [(0, 2, 1), (10, 6, 0), (3600, 1, 5)] {
            activity.note(&ana, at(second), Duration::from_millis(millis), hits);
        }
        let first = activity.last_day(&ana, at(3600))[22];
        assert_eq!((first.start(), first.recalls, first.empty), (at(0), 2, 1));
        assert_eq!((first.spent.as_millis(), first.slowest.as_millis()), (8, 6));
        let recalls = |hours: i64| activity.last_day(&ana, at(hours * 3600)).iter().map(|it| it.recalls).sum::<u32>();
        assert_eq!([23, 24, 25].map(recalls), [3, 1, 0]);
    }

    #[test]
    fn a_tenant_with_too_many_users_loses_only_its_own_idle_ones() {
        let (activity, neighbour) = (Activity::default(), owner("other", "0"));
        activity.note(&neighbour, at(0), Duration::ZERO, 1);
        for n in 0..MOST_USERS as i64 + 2 {
            activity.note(&owner("acme", &n.to_string()), at(n), Duration::ZERO, 1);
        }
        let is_kept = |owner| activity.last_day(&owner, at(MOST_USERS as i64)).iter().any(|hour| hour.recalls > 0);
        assert_eq!([owner("acme", "0"), owner("acme", "19999"), neighbour].map(is_kept), [false, true, true]);
    }
}
