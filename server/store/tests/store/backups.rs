//! The backup file and the log of Forgets, as files.

use std::{fs, io::Write, path::Path};

use recalld_store::{
    Holder, Pseudonym, Secret, Snapshot, Usage,
    backup::{Backup, BackupError, ForgetLog, Forgets, Header, Writer, tag},
};
use tempfile::{NamedTempFile, TempDir};

use crate::fixture::{model, owner_in, records};

const SECRET: Secret = Secret([7; 32]);
const ANA: Pseudonym = Pseudonym(u128::MAX);

fn users() -> [(Holder, Snapshot); 2] {
    let usage = vec![(2, Usage { count: 5, last_second: -1 })];
    [
        (Holder { pseudonym: Pseudonym(1), owner: None }, Snapshot::default()),
        (
            Holder { pseudonym: ANA, owner: Some(owner_in("acme", "安\n娜")) },
            Snapshot { records: records(0..3, 9), usage, ..Snapshot::default() },
        ),
    ]
}

fn written(forgets: &[u8]) -> Vec<u8> {
    let header = Header { created_at: "today".into(), model: model(), secret: SECRET, log_folders: Vec::new() };
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes, &header).unwrap();
    users().into_iter().for_each(|(holder, snapshot)| writer.user(holder, &snapshot).unwrap());
    writer.finish(forgets).unwrap();
    bytes
}

fn verified(bytes: &[u8]) -> Result<Backup, BackupError> {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Backup::verify(file.path())
}

/// Ana's entries, as a restore would find them in `folder`, and whether any copy there is faulty.
fn found(folder: &Path) -> (Vec<u8>, bool) {
    let forgets = Forgets::gather(&verified(&written(&[])).unwrap(), [folder.to_owned()]);
    (forgets.by_user().remove(&ANA).unwrap_or_default().concat(), !forgets.faulty.is_empty())
}

fn edit_log(folder: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let path = folder.join(format!("forgets-{}.log", tag(&SECRET)));
    let mut bytes = fs::read(&path).unwrap();
    edit(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_backup_reads_back_as_it_was_written() {
    let mut backup = verified(&written(&[])).unwrap();
    assert_eq!((backup.tally.users, backup.tally.records), (1, 3));
    assert_eq!(backup.users().unwrap().map(Result::unwrap).collect::<Vec<_>>(), users());
}

#[test]
fn any_changed_missing_or_added_byte_is_noticed() {
    let whole = written(b"entries");
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        assert!(verified(&changed).is_err() && verified(&whole[..at]).is_err(), "byte {at}");
    }
    assert!(matches!(verified(&[&whole[..], b"\n"].concat()), Err(BackupError::Damaged(_))));
    assert!(matches!(verified(b"{\"memories\": [], \"users\": []}"), Err(BackupError::NotABackup)));
    assert!(matches!(verified(b"recalld backup\n\0\0\0\x02"), Err(BackupError::NewerFormat(2))));
}

#[test]
fn a_torn_entry_is_written_over_and_a_damaged_one_costs_only_itself() {
    let dir = TempDir::new().unwrap();
    let append = |entries: &[&[u8]]| {
        let log = ForgetLog::open(dir.path(), SECRET, None).unwrap();
        entries.iter().for_each(|entry| log.append(ANA, entry).unwrap());
        log.bytes().unwrap().len()
    };
    let end = append(&[b"a", b"b", &[b'x'; 500]]);
    edit_log(dir.path(), |bytes| bytes[end - 100..end].fill(0));
    append(&[b"c", b"d"]);
    assert_eq!(found(dir.path()), (b"abcd".to_vec(), false));
    edit_log(dir.path(), |bytes| bytes[6] ^= 1);
    append(&[b"e"]);
    assert_eq!(found(dir.path()), (b"bcde".to_vec(), true));
}

#[test]
fn an_entry_goes_into_space_that_the_log_already_has() {
    let dir = TempDir::new().unwrap();
    let log = ForgetLog::open(dir.path(), SECRET, None).unwrap();
    let size = || fs::read_dir(dir.path()).unwrap().next().unwrap().unwrap().metadata().unwrap().len();
    let before = size();
    log.append(ANA, &vec![1; 400_000]).unwrap();
    assert_eq!(size(), before);
}

#[test]
fn the_copy_catches_up_once_its_folder_is_back() {
    let (dir, disk) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (folder, away) = (disk.path().join("backups"), disk.path().join("away"));
    fs::create_dir(&folder).unwrap();
    let log = ForgetLog::open(dir.path(), SECRET, Some(&folder)).unwrap();
    // On a busy machine, the copy may come after `append` has stopped waiting for it.
    let wait_for = |entries: &[u8]| {
        let pauses = std::iter::repeat_n(std::time::Duration::from_millis(10), 6000);
        assert!(pauses.into_iter().any(|pause| found(&folder) == (entries.to_vec(), false) || {
            std::thread::sleep(pause);
            false
        }));
    };
    log.append(ANA, b"a").unwrap();
    wait_for(b"a");
    fs::rename(&folder, &away).unwrap();
    log.append(ANA, b"b").unwrap();
    fs::rename(&away, &folder).unwrap();
    log.append(ANA, b"c").unwrap();
    wait_for(b"abc");
}
