//! Power cuts, simulated by copying a loop device's file, which lacks all that the system has only in its cache.
//!
//! The writer is stopped, and not the file system: `fsfreeze` would sync it, and hide what a power cut loses.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use recalld_store::{Audit, Store};

use crate::{
    crashes::{CHILD_DIR, USERS, records_at},
    erasure::Sealed,
    fixture::{copy_of, open, owner, slots},
    volume::{Volume, run},
};

/// Whether every thread has stopped, which none does within a sync.
fn is_frozen(process: u32) -> bool {
    let states = fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    states.filter_map(|task| fs::read_to_string(task.path().join("stat")).ok()).all(|stat| stat.contains(") T "))
}

/// Copies the image while the system is not writing to it, since a disk holds one moment and not a mixture.
fn capture(image: &Path, copy: &Path) {
    loop {
        fs::copy(image, copy).unwrap();
        if run("cmp", &["-s".as_ref(), image.as_ref(), copy.as_ref()]).is_ok() {
            return;
        }
    }
}

/// Has a child write, erase and rebuild on `volume`, cuts its power, and gives the revisions that it was told of.
fn cut(volume: &Volume, image: &Path, copy: &Path, random: &mut fastrand::Rng) -> BTreeMap<String, u64> {
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "crashes::a_kill_at_any_moment_loses_nothing_acknowledged", "--nocapture", "--quiet"])
        .env(CHILD_DIR, volume.path().join("data"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "opening"));
    let mut said = Vec::from_iter(lines.by_ref().take(random.usize(..16)));
    thread::sleep(Duration::from_micros(random.u64(..30_000)));
    assert!(child.try_wait().unwrap().is_none(), "the child failed by itself");
    run("sh", &["-c".as_ref(), format!("kill -STOP {}", child.id()).as_ref()]).unwrap();
    while !is_frozen(child.id()) {
        thread::sleep(Duration::from_millis(1));
    }
    capture(image, copy);
    child.kill().unwrap();
    child.wait().unwrap();
    said.extend(lines);
    let acknowledged = said.iter().map(|line| line.split_once(' ').unwrap());
    acknowledged.map(|(user, number)| (user.to_owned(), number.parse().unwrap())).collect()
}

#[test]
#[ignore = "is slow, and needs root and loop devices"]
fn a_power_cut_loses_nothing_acknowledged_and_revives_nothing_erased() {
    let cuts = env::var("RECALLD_TEST_POWER_CUTS").map_or(50, |cuts| cuts.parse().unwrap());
    let (images, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(5));
    let image = |cut: u32| images.path().join(cut.to_string());
    let mut volume = Volume::format(&image(0), 64).unwrap();
    let (mut reached, mut erased) = (BTreeMap::new(), Vec::<(&str, u64, Vec<Sealed>)>::new());
    for round in 0..cuts {
        reached.extend(cut(&volume, &image(round), &image(round + 1), &mut random));
        // The next child starts from what the cut left, so the checks open a copy.
        volume = Volume::of_image(&image(round + 1)).unwrap();
        fs::remove_file(image(round)).unwrap();
        if reached.is_empty() {
            continue;
        }
        let dir = copy_of(&volume.path().join("data"));
        let store = open(dir.path());
        let revisions = USERS.map(|user| {
            let snapshot = store.load(&owner(user)).unwrap();
            assert!(snapshot.revision.number >= reached.get(user).copied().unwrap_or(0), "cut {round}");
            assert!(snapshot.records == records_at(snapshot.revision.number), "cut {round}");
            (user, snapshot.revision.number, store.secret().pseudonym(&owner(user)))
        });
        drop(store);
        assert!(Audit::check(dir.path(), &|_| true).unwrap().is_sound(), "cut {round}");

        // Each revision replaces every record, so no key may open one that was sealed at an earlier cut.
        let keys = slots(dir.path());
        for (user, number, sealed) in erased.drain(..) {
            let has_moved_on = revisions.iter().any(|now| now.0 == user && now.1 > number);
            let opens = |record: &Sealed| keys.iter().any(|key| record.open_with(key).is_some());
            assert!(!has_moved_on || !sealed.iter().any(opens), "cut {round}");
        }
        for (user, number, pseudonym) in revisions {
            let theirs =
                Sealed::all_in(dir.path()).into_iter().filter(|it| it.place[1..17] == pseudonym.0.to_be_bytes());
            erased.push((user, number, theirs.take(20).collect()));
        }
    }
    println!("{cuts} power cuts, over {} acknowledged commits", reached.values().sum::<u64>());
}
