//! What a store promises to the daemons that share it. Each check opens the same, initially empty, storage twice.

use std::{collections::BTreeMap, thread, time::Duration};

use recalld_store::{Changes, Commit, Revision, Since, Store, StoreError, Usage};

use crate::fixture::{bytes, commit, erase, owner, owner_in, put, records};

type Open<'a> = &'a dyn Fn() -> Box<dyn Store>;

const HOUR: Duration = Duration::from_hours(1);

fn changes_name_only_what_was_put_and_erased(open: Open) {
    let (writer, reader, ana) = (open(), open(), owner("ana"));
    let changes = |since| reader.shared().unwrap().changes(&ana, since).unwrap();
    assert_eq!(changes(Revision::default()), Since::Unchanged);
    let first = commit(&*writer, &ana, put(records(0..4, 9)));
    writer.add_usage(&ana, vec![(0, Usage { count: 1, last_second: 1 })]).unwrap();
    commit(&*writer, &owner("bo"), put(records(0..9, 9)));
    assert_eq!(changes(first), Since::Unchanged);

    commit(&*writer, &ana, erase([1, 2]));
    let revision = commit(&*writer, &ana, put(records([2, 7], 5)));
    assert_eq!(changes(first), Since::Changed(Changes { revision, put: records([2, 7], 5), erased: vec![1] }));
    assert_eq!(changes(Revision { epoch: !first.epoch, ..first }), Since::Unknown);
    assert_eq!(changes(Revision { number: revision.number + 1, ..first }), Since::Unknown);
}

fn a_follower_of_changes_holds_what_a_load_gives(open: Open) {
    let (writer, reader, ana) = (open(), open(), owner("ana"));
    let (mut random, mut followers) = (fastrand::Rng::with_seed(7), <[(Revision, BTreeMap<_, _>); 3]>::default());
    for step in 0..100 {
        let keys = (0..12).filter(|_| random.u8(..4) == 0).collect::<Vec<_>>();
        let (erase, put): (Vec<_>, _) = keys.into_iter().partition(|_| random.bool());
        let put = put.into_iter().map(|key| (key, bytes(step, 9))).collect();
        commit(&*writer, &ana, Commit { put, erase, listed: random.bool(), ..Commit::default() });

        let ((revision, held), now) = (&mut followers[random.usize(..3)], writer.load(&ana).unwrap());
        match reader.shared().unwrap().changes(&ana, *revision).unwrap() {
            Since::Changed(changes) => {
                held.extend(changes.put);
                changes.erased.iter().for_each(|key| drop(held.remove(key)));
                *revision = changes.revision;
            }
            Since::Unknown => (*revision, *held) = (now.revision, now.records.iter().cloned().collect()),
            Since::Unchanged => {}
        }
        assert_eq!((*revision, Vec::from_iter(held.clone())), (now.revision, now.records), "step {step}");
    }
}

fn revisions_come_in_the_order_asked(open: Open) {
    let (writer, reader) = (open(), open());
    // The engine keeps its own count under ids with a NUL.
    let owners = [owner("bo"), owner("nobody"), owner_in("\0", "\0"), owner("bo")];
    let (bo, other) = (commit(&*writer, &owners[0], put(vec![])), commit(&*writer, &owners[2], Commit::default()));
    assert_eq!(reader.shared().unwrap().revisions(&owners).unwrap(), [bo, Revision::default(), other, bo]);
    assert_eq!(reader.shared().unwrap().revisions(&[]).unwrap(), []);
}

fn a_lease_has_one_holder_until_it_is_given_up_or_runs_out(open: Open) {
    let stores = [open(), open()];
    let shared = |holder: u64| stores[holder as usize % 2].shared().unwrap();
    let lease = |name, holder, term| shared(holder).lease(recalld_store::Pseudonym(1), name, holder, term);
    let won = thread::scope(|scope| {
        let racers = Vec::from_iter((0..6).map(|holder| scope.spawn(move || lease("a", holder, HOUR).unwrap())));
        Vec::from_iter((0..).zip(racers).filter_map(|(holder, racer)| racer.join().unwrap().then_some(holder)))
    });
    let ([winner], other) = (won.try_into().unwrap(), u64::MAX);
    assert!(lease("a", winner, HOUR).unwrap() && lease("b", other, HOUR).unwrap());
    assert!(shared(other).lease(recalld_store::Pseudonym(2), "a", other, HOUR).unwrap());
    assert!(!lease("a", other, Duration::ZERO).unwrap() && !lease("a", other, HOUR).unwrap());

    assert!(lease("a", winner, Duration::ZERO).unwrap() && lease("a", winner, Duration::ZERO).unwrap());
    assert!(lease("a", other, HOUR).unwrap() && lease("a", other, Duration::from_millis(1)).unwrap());
    thread::sleep(Duration::from_millis(20));
    assert!(lease("a", winner, HOUR).unwrap());
}

fn a_value_is_swapped_only_for_what_was_expected(open: Open) {
    let stores = [open(), open()];
    let [one, other] = stores.each_ref().map(|store| store.shared().unwrap());
    assert!(matches!(one.swap_value("keys", Some(b""), b"x"), Err(StoreError::Conflict)));
    assert_eq!(one.value("keys").unwrap(), None);
    one.swap_value("keys", None, b"\0a").unwrap();
    for expected in [None, Some(&b"b"[..])] {
        assert!(matches!(other.swap_value("keys", expected, b"x"), Err(StoreError::Conflict)));
    }
    other.swap_value("keys", Some(b"\0a"), b"b").unwrap();
    assert_eq!((one.value("keys").unwrap(), one.value("other").unwrap()), (Some(b"b".to_vec()), None));
}

crate::postgres::on_postgres! {
    changes_name_only_what_was_put_and_erased,
    a_follower_of_changes_holds_what_a_load_gives,
    revisions_come_in_the_order_asked,
    a_lease_has_one_holder_until_it_is_given_up_or_runs_out,
    a_value_is_swapped_only_for_what_was_expected,
}
