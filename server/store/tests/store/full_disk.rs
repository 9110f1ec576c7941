//! A disk that fills up, by the store's own writes or by another program's.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    thread,
    time::Duration,
};

use recalld_store::{Commit, SledStore, Store, StoreError, Usage};

use crate::{
    fixture::{commit, erase, open, owner, put, records},
    volume::Volume,
};

/// Runs a test on tmpfs and on ext4, with a folder for the store and the name for another program's file.
fn on_small_disks(mebibytes: u32, test: impl Fn(&Path, &Path)) {
    let images = tempfile::tempdir().unwrap();
    for volume in [Volume::in_memory(mebibytes), Volume::format(&images.path().join("ext4"), mebibytes + 12)] {
        match volume {
            Ok(volume) => test(&volume.path().join("data"), &volume.path().join("filler")),
            // Past the harness, which would hide it.
            Err(refusal) => _ = writeln!(io::stderr(), "skipped a full-disk test, which must mount: {refusal}"),
        }
    }
}

fn fill(filler: &Path) {
    let mut file = File::options().create(true).append(true).open(filler).unwrap();
    for size in [1 << 20, 1 << 12] {
        while file.write_all(&vec![1; size]).is_ok() {}
    }
}

fn try_commit(store: &SledStore, user: &str, change: Commit) -> Result<(), StoreError> {
    let expected = store.load(&owner(user))?.revision;
    store.commit(&owner(user), Commit { expected, ..change }).map(drop)
}

#[test]
fn writes_stop_short_of_a_full_disk_and_go_on_once_erasures_have_made_room() {
    on_small_disks(32, |dir, _| {
        let (store, mut users) = (open(dir), 0);
        let error = loop {
            match try_commit(&store, &format!("user {users}"), put(records(0..100, 1000))) {
                Ok(()) => users += 1,
                Err(error) => break error,
            }
        };
        assert!(matches!(error, StoreError::Full) && users > 20, "{error} after {users}");
        assert_eq!(store.load(&owner(&format!("user {users}"))).unwrap().records, []);
        for user in 1..users {
            try_commit(&store, &format!("user {user}"), Commit { listed: false, ..erase(0..100) }).unwrap();
        }
        let mut tries = 0..1200;
        while try_commit(&store, "ana", put(records(0..1000, 1000))).is_err() {
            assert!(tries.next().is_some(), "the space never came back");
            thread::sleep(Duration::from_millis(100));
        }
        assert!(store.load(&owner("user 0")).unwrap().records == records(0..100, 1000));
    });
}

#[test]
fn reads_erasures_and_restarts_go_on_while_another_program_takes_every_free_byte() {
    on_small_disks(128, |dir, filler| {
        let mut store = open(dir);
        commit(&store, &owner("ana"), put(records(0..40, 1000)));
        commit(&store, &owner("bo"), put(records(0..8000, 1000)));
        for round in 0..12 {
            fill(filler);
            assert!(matches!(try_commit(&store, "ana", put(records([99], 9))), Err(StoreError::Full)));
            assert!(matches!(
                try_commit(&store, "ana", Commit { urgent: false, ..erase([39]) }),
                Err(StoreError::Full)
            ));
            assert!(matches!(store.add_usage(&owner("ana"), vec![(39, Usage::default())]), Err(StoreError::Full)));
            if round % 4 == 0 {
                drop(store);
                fill(filler);
                store = open(dir);
                fill(filler);
            }
            // A Forget also writes: digests, and what is left of a message.
            try_commit(&store, "ana", Commit { put: records([39], 1000), ..erase([round]) }).unwrap();
            assert!(store.load(&owner("ana")).unwrap().records == records(round + 1..40, 1000));
        }
        fill(filler);
        try_commit(&store, "bo", Commit { listed: false, ..erase(0..8000) }).unwrap();
        assert_eq!(store.load(&owner("bo")).unwrap().records, []);

        fs::remove_file(filler).unwrap();
        commit(&store, &owner("ana"), put(records(40..2000, 1000)));
        assert!(store.load(&owner("ana")).unwrap().records == records(12..2000, 1000));
    });
}

#[test]
fn a_write_that_the_disk_fills_under_lands_whole_or_says_that_it_did_not() {
    on_small_disks(64, |dir, filler| {
        let (store, mut random) = (open(dir), fastrand::Rng::with_seed(3));
        for round in 0..16 {
            let (user, count) = (format!("user {round}"), [300, 1500][round % 2]);
            fs::write(filler, "").unwrap();
            let file = File::options().write(true).open(filler).unwrap();
            let written = records(0..count, 1000);
            let outcome = thread::scope(|scope| {
                let writer = scope.spawn(|| try_commit(&store, &user, put(written.clone())));
                thread::sleep(Duration::from_micros(random.u64(..count * 10)));
                let mut taken = 0;
                while let free @ 8192.. = fs2::available_space(filler).unwrap() {
                    taken += free / 2;
                    if fs2::FileExt::allocate(&file, taken).is_err() {
                        break;
                    }
                }
                writer.join().unwrap()
            });
            let found = store.load(&owner(&user)).unwrap().records;
            match outcome {
                Ok(()) => assert!(found == written),
                Err(StoreError::Full) => assert_eq!(found, []),
                Err(error) => panic!("{error}"),
            }
            file.set_len(0).unwrap();
            commit(&store, &owner(&user), erase(0..count));
        }
    });
}
