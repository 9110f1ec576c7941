//! What every `Store` promises. Each check gets a way to open the same, initially empty, storage again and again.

use std::{collections::BTreeMap, thread};

use recalld_core::id::{TenantId, UserId};
use recalld_store::{Commit, Holder, Pseudonym, RecordKey, Revision, Snapshot, Store, StoreError, Usage, everyone};

use crate::fixture::{bytes, commit, erase, owner, owner_in, put, records};

type Open<'a> = &'a dyn Fn() -> Box<dyn Store>;

macro_rules! on_every_store {
    ($($check:ident,)*) => {
        mod sled {
            $(#[test]
            fn $check() {
                let dir = tempfile::tempdir().unwrap();
                super::$check(&|| Box::new(crate::fixture::open(dir.path())));
            })*
        }

        #[cfg(unix)]
        crate::postgres::on_postgres!($($check,)*);
    };
}

on_every_store! {
    a_stale_commit_conflicts_and_writes_nothing,
    a_revision_outlives_the_records,
    similar_ids_are_unrelated_users,
    records_of_any_size_and_key_come_back_whole,
    a_repeated_key_harms_no_other_record,
    pages_name_each_listed_user_once,
    everyone_is_found_and_only_the_listed_are_named,
    an_adopted_user_has_every_part_with_its_usage,
    racing_writers_lose_nothing_and_readers_see_whole_commits,
    random_histories_match_a_simple_model,
}

fn all_users(store: &dyn Store, tenant: &TenantId, limit: usize) -> Vec<UserId> {
    let (mut users, mut after) = (Vec::new(), None);
    loop {
        let page = store.users(tenant, after, limit).unwrap();
        assert!(page.users.len() <= limit);
        users.extend(page.users);
        after = page.next;
        if after.is_none() {
            users.sort();
            return users;
        }
    }
}

fn a_stale_commit_conflicts_and_writes_nothing(open: Open) {
    let (store, ana) = (open(), owner("ana"));
    assert_eq!(store.load(&ana).unwrap(), Snapshot::default());
    let revision = store.commit(&ana, put(records([1], 9))).unwrap();
    for expected in [Revision::default(), Revision { epoch: !revision.epoch, ..revision }] {
        assert!(matches!(store.commit(&ana, Commit { expected, ..erase([1]) }), Err(StoreError::Conflict)));
    }
    assert_eq!(store.load(&ana).unwrap(), Snapshot { revision, records: records([1], 9), ..Snapshot::default() });
}

fn a_revision_outlives_the_records(open: Open) {
    let (store, ana) = (open(), owner("ana"));
    let first = commit(&*store, &ana, put(records([1], 9)));
    assert_ne!(first.epoch, commit(&*store, &owner("bo"), put(vec![])).epoch);
    commit(&*store, &ana, Commit { listed: false, ..erase([1]) });
    drop(store);
    let revision = Revision { number: 2, ..first };
    assert_eq!(open().load(&ana).unwrap(), Snapshot { revision, ..Snapshot::default() });
}

fn similar_ids_are_unrelated_users(open: Open) {
    let store = open();
    let longest = "\u{1}".repeat(512);
    let ids = [("a", "bc"), ("ab", "c"), ("a", "b"), ("b", "b"), ("a", "*"), ("a", "b/c"), (&longest, &longest)];
    let owners = ids.map(|(tenant, user)| owner_in(tenant, user));
    for (key, owner) in (0..).zip(&owners) {
        store.commit(owner, put(records([key], 9))).unwrap();
    }
    for (key, owner) in (0..).zip(&owners) {
        assert_eq!(store.load(owner).unwrap().records, records([key], 9));
        assert!(all_users(&*store, &owner.tenant, 9).contains(&owner.user));
    }
}

fn records_of_any_size_and_key_come_back_whole(open: Open) {
    let ana = owner("ana");
    let lengths = [0, 1, 2023, 2024, 2025, 4072, 4073, 3 << 20];
    let mut written = Vec::from_iter((0..).zip(lengths).map(|(key, length)| (key, bytes(key, length))));
    written.extend(records([RecordKey::MAX], 5000));
    commit(&*open(), &ana, put(written.clone()));
    assert!(open().load(&ana).unwrap().records == written);
}

fn a_repeated_key_harms_no_other_record(open: Open) {
    let (store, ana) = (open(), owner("ana"));
    commit(&*store, &ana, put(records(0..3, 9)));
    commit(&*store, &ana, Commit { erase: vec![0, 0, 1, 99], ..put(records([1, 1], 9)) });
    commit(&*store, &ana, put(records(3..9, 9)));
    assert_eq!(store.load(&ana).unwrap().records, records(1..9, 9));
}

fn pages_name_each_listed_user_once(open: Open) {
    let store = open();
    let owners = Vec::from_iter((10..22).map(|number| owner(&format!("用户{number}"))));
    for owner in owners.iter().chain([&owner_in("other", "ana")]) {
        commit(&*store, owner, put(vec![]));
    }
    commit(&*store, &owners[0], Commit::default());
    let listed = Vec::from_iter(owners[1..].iter().map(|owner| owner.user.clone()));
    for limit in [1, 4, 11, usize::MAX] {
        assert_eq!(all_users(&*store, &TenantId::default(), limit), listed);
    }
    assert_eq!(store.users(&TenantId::default(), None, 11).unwrap().next, None);
    assert_eq!(store.users(&TenantId::default(), None, 0).unwrap().users, []);
}

fn everyone_is_found_and_only_the_listed_are_named(open: Open) {
    let (store, mut holders) = (open(), Vec::new());
    for n in 0..40 {
        let (owner, listed) = (owner_in(&format!("tenant {}", n % 7), &format!("user {n}")), n % 3 > 0);
        commit(&*store, &owner, Commit { listed, ..put(records(0..n % 4, 3000)) });
        holders.push(Holder { pseudonym: store.secret().pseudonym(&owner), owner: listed.then_some(owner) });
    }
    holders.sort_by_key(|holder| holder.pseudonym);
    assert_eq!(everyone(&*store).map(Result::unwrap).collect::<Vec<_>>(), holders);
    for (n, holder) in holders.iter().enumerate() {
        assert_eq!(store.holders(holder.pseudonym, 3).unwrap(), holders[n..holders.len().min(n + 3)]);
    }
    assert_eq!(store.holders(Pseudonym(u128::MAX), 3).unwrap(), []);
}

fn an_adopted_user_has_every_part_with_its_usage(open: Open) {
    let (store, usage) = (open(), vec![(1, Usage { count: 3, last_second: 4 })]);
    for (name, listed) in [("ana", true), ("bo", false)] {
        let holder = Holder { pseudonym: store.secret().pseudonym(&owner(name)), owner: listed.then(|| owner(name)) };
        store
            .adopt(&holder, Snapshot { records: records(0..2, 9), usage: usage.clone(), ..Snapshot::default() })
            .unwrap();
        store.adopt(&holder, Snapshot { records: records(2..5, 9), ..Snapshot::default() }).unwrap();
        let adopted = store.load(&owner(name)).unwrap();
        assert_eq!((&adopted.records, &adopted.usage), (&records(0..5, 9), &usage));
        assert_eq!(store.load_holder(holder.pseudonym).unwrap(), adopted);
    }
    assert_eq!(all_users(&*store, &TenantId::default(), 9), [owner("ana").user]);
}

fn racing_writers_lose_nothing_and_readers_see_whole_commits(open: Open) {
    let store = open();
    let owners = [owner("ana"), owner("bo"), owner("cy")];
    // Every commit rewrites all of a user's records with the number of the revision that it makes.
    let at = |number: u64| Vec::from_iter((0..20).map(|key| (key, number.to_be_bytes().repeat(40))));
    thread::scope(|scope| {
        for owner in owners.iter().cycle().take(9) {
            scope.spawn(|| {
                let mut landed = 0;
                while landed < 15 {
                    let Snapshot { revision, records, .. } = store.load(owner).unwrap();
                    assert!(revision.number == 0 || records == at(revision.number));
                    let next = Commit { expected: revision, listed: landed % 2 == 0, ..put(at(revision.number + 1)) };
                    match store.commit(owner, next) {
                        Ok(_) => landed += 1,
                        Err(error) => assert!(matches!(error, StoreError::Conflict), "{error}"),
                    }
                    store.users(&owner.tenant, None, 9).unwrap();
                }
            });
        }
    });
    for owner in &owners {
        assert_eq!(store.load(owner).unwrap().records, at(45));
    }
}

#[derive(Default)]
struct ModelUser {
    revision: Revision,
    records: BTreeMap<RecordKey, Vec<u8>>,
    usage: BTreeMap<RecordKey, Usage>,
    listed: bool,
    busy: bool,
}

impl ModelUser {
    fn snapshot(&self) -> Snapshot {
        let (records, usage) = (Vec::from_iter(self.records.clone()), Vec::from_iter(self.usage.clone()));
        Snapshot { revision: self.revision, records, usage, ..Snapshot::default() }
    }

    /// Makes a random commit, now and then of thousands of records, and applies it to the model.
    fn random_commit(&mut self, random: &mut fastrand::Rng) -> Commit {
        let (keys, longest) = if random.u8(..25) == 0 { (random.u64(..6000), 40) } else { (random.u64(..12), 6000) };
        let mut commit = Commit { expected: self.revision, listed: random.u8(..4) > 0, ..Commit::default() };
        let erases = [0, 3, 10][random.usize(..3)];
        for key in 0..keys {
            if random.u8(..10) < erases {
                self.records.remove(&key);
                self.usage.remove(&key);
                commit.erase.push(key);
            } else {
                commit.put.push((key, bytes(random.u64(..), random.usize(..longest))));
            }
        }
        self.records.extend(commit.put.clone());
        commit.busy = random.bool();
        (self.listed, self.busy) = (commit.listed, commit.busy && commit.listed);
        commit
    }
}

fn random_histories_match_a_simple_model(open: Open) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut users = ["ana", "bo", "cy"].map(|name| (owner(name), ModelUser::default()));
    let mut store = open();
    for step in 0..600 {
        let (owner, user) = &mut users[random.usize(..3)];
        match random.u8(..20) {
            0 => {
                drop(store);
                store = open();
            }
            1..=3 => assert!(store.load(owner).unwrap() == user.snapshot(), "step {step}"),
            4..=6 => {
                let (key, usage) = (random.u64(..14), Usage { count: random.u32(..), last_second: random.i64(0..) });
                store.add_usage(owner, vec![(key, usage)]).unwrap();
                if user.records.contains_key(&key) {
                    user.usage.entry(key).or_default().add(usage);
                }
            }
            _ => {
                let revision = store.commit(owner, user.random_commit(&mut random)).unwrap();
                assert_eq!(revision.number, user.revision.number + 1);
                user.revision = revision;
            }
        }
        let listed = users.iter().filter(|(_, user)| user.listed).map(|(owner, _)| owner.user.clone());
        assert_eq!(all_users(&*store, &TenantId::default(), 2), Vec::from_iter(listed), "step {step}");
        let mut busy = store.busy().unwrap();
        busy.sort_by_key(|owner| owner.user.clone());
        assert!(busy.iter().eq(users.iter().filter(|(_, user)| user.busy).map(|(owner, _)| owner)), "step {step}");
    }
    for (owner, user) in &users {
        assert!(store.load(owner).unwrap() == user.snapshot());
    }
}
