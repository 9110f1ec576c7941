use std::{fs, io::Write, thread};

use recalld_core::model::ModelIdentity;
use recalld_store::{
    Commit, DatabaseError, Holder, PostgresStore, Pseudonym, Revision, Secret, Shared, Snapshot, Store, StoreError,
    backup::{Backup, ForgetLog, Forgets, Header, Writer},
};

use super::{connect, open, refusal};
use crate::{
    cluster::Cluster,
    fixture::{commit, files, model, owner, put, records},
};

fn other_model() -> ModelIdentity {
    ModelIdentity { name: "example/large".into(), fingerprint: "beef".into(), dimensions: 8 }
}

fn empty_backup(secret: Secret) -> Backup {
    let header = Header { created_at: "today".into(), model: model(), secret, log_folders: Vec::new() };
    let mut file = tempfile::NamedTempFile::new().unwrap();
    Writer::new(&mut file, &header).unwrap().finish(&[]).unwrap();
    file.flush().unwrap();
    Backup::verify(file.path()).unwrap()
}

#[track_caller]
fn assert_shut_out(store: &PostgresStore) {
    let ana = owner("ana");
    let calls =
        [store.changes(&ana, Revision::default()).err(), store.commit(&ana, put(vec![])).err(), store.value("").err()];
    for error in calls {
        assert!(matches!(&error, Some(StoreError::Replaced)), "{error:?}");
    }
}

#[test]
fn daemons_that_start_together_make_one_store_for_one_model() {
    let cluster = Cluster::shared();
    for url in [cluster.database(), cluster.through_pgbouncer(&cluster.database())] {
        let (url, models) = (&url, [model(), other_model()]);
        let started = thread::scope(|scope| {
            let start = |model| scope.spawn(move || connect(url).unwrap().store(model));
            let starts = Vec::from_iter(models.iter().cycle().take(8).map(start));
            Vec::from_iter(starts.into_iter().map(|start| start.join().unwrap()))
        });
        let stores = Vec::from_iter(started.iter().flatten());
        assert_eq!(stores.len(), 4);
        assert!(stores.iter().all(|store| store.secret() == stores[0].secret() && store.model() == stores[0].model()));
        assert!(started.iter().all(|start| matches!(start, Ok(_) | Err(DatabaseError::OtherModel { .. }))));
    }
}

#[test]
fn a_newer_schema_is_refused() {
    let url = Cluster::shared().database();
    open(&url);
    Cluster::shared().sql(&url, "UPDATE recalld.version SET version = version + 1");
    assert!(refusal(&url).contains("upgrade recalld"));
}

#[test]
fn reembedding_has_every_acknowledged_commit_and_shuts_out_all_others() {
    let (url, ana) = (Cluster::shared().database(), owner("ana"));
    let (database, running) = (connect(&url).unwrap(), open(&url));
    let first = commit(&running, &ana, put(records([0], 9)));
    let (last, [old, cut_off]) = thread::scope(|scope| {
        let next = |&expected: &Revision| running.commit(&ana, Commit { expected, ..put(records([0], 9)) }).ok();
        let writer = scope.spawn(move || std::iter::successors(Some(first), next).last().unwrap());
        let stores = database.begin_reembedding(&other_model()).unwrap().unwrap();
        (writer.join().unwrap(), stores)
    });
    assert_eq!(old.load(&ana).unwrap().revision, last);
    assert_shut_out(&running);
    for model in [model(), other_model()] {
        assert!(matches!(database.store(&model), Err(DatabaseError::Reembedding(_))));
    }

    let holder = Holder { pseudonym: old.secret().pseudonym(&ana), owner: Some(ana.clone()) };
    cut_off.adopt(&holder, Snapshot { records: records([1], 9), ..Snapshot::default() }).unwrap();
    let [_, new] = database.begin_reembedding(&other_model()).unwrap().unwrap();
    assert_shut_out(&cut_off);
    assert!(database.finish_reembedding(&cut_off).is_err());
    database.finish_reembedding(&new).unwrap();
    assert!(matches!(database.store(&model()), Err(DatabaseError::OtherModel { .. })));
    assert_eq!(database.store(&other_model()).unwrap().load(&ana).unwrap().records, records([1], 9));
    assert_eq!(Cluster::shared().sql(&url, "SELECT count(*) FROM pg_tables WHERE tablename = 'records'"), "1");
}

#[test]
fn reembedding_can_be_called_off() {
    let (url, ana) = (Cluster::shared().database(), owner("ana"));
    let database = connect(&url).unwrap();
    commit(&open(&url), &ana, put(records([0], 9)));
    let [_, new] = database.begin_reembedding(&other_model()).unwrap().unwrap();
    assert!(database.begin_reembedding(&model()).unwrap().is_none());
    assert_shut_out(&new);
    assert_eq!(open(&url).load(&ana).unwrap().records, records([0], 9));
}

#[test]
fn a_restore_gives_way_to_a_forget_that_it_did_not_replay() {
    let (url, ana) = (Cluster::shared().database(), owner("ana"));
    let (database, running) = (connect(&url).unwrap(), open(&url));
    let (secret, backup) = (running.secret(), empty_backup(running.secret()));
    commit(&running, &ana, put(records([0], 9)));
    running.swap_value("keys", None, b"kept").unwrap();
    let gather = || Forgets::gather_with(&database.forgets(&secret).unwrap(), &backup, []);

    let (early, new) = (gather(), database.begin_restore(&model(), secret).unwrap());
    ForgetLog::shared(database.clone(), secret, None).unwrap().append(Pseudonym(1), b"erasure").unwrap();
    assert!(matches!(database.finish_restore(&new, &early, true), Err(DatabaseError::ForgotMeanwhile)));
    assert!(matches!(database.finish_restore(&new, &gather(), false), Err(DatabaseError::HasStore)));
    assert_eq!(running.load(&ana).unwrap().records, records([0], 9));

    database.finish_restore(&new, &gather(), true).unwrap();
    assert_eq!(ForgetLog::shared(database.clone(), secret, None).unwrap().last_restore(), 1);
    assert_shut_out(&running);
    assert_eq!(
        (open(&url).load(&ana).unwrap(), database.value("keys").unwrap()),
        (Snapshot::default(), Some(b"kept".into()))
    );
}

#[test]
fn daemons_with_one_backup_folder_leave_the_whole_log_in_it() {
    let (url, folder) = (Cluster::shared().database(), tempfile::tempdir().unwrap());
    let secret = open(&url).secret();
    let logs = [(); 2].map(|()| ForgetLog::shared(connect(&url).unwrap(), secret, Some(folder.path())).unwrap());
    for (log, entry) in logs.iter().cycle().zip([b"a", b"b", b"c", b"d"]) {
        log.append(Pseudonym(1), entry).unwrap();
    }
    let backup = empty_backup(secret);
    let copies = [
        Forgets::gather(&backup, [folder.path().into()]),
        Forgets::gather_with(&logs[0].bytes().unwrap(), &backup, []),
    ];
    for forgets in copies {
        let mut entries = forgets.by_user()[&Pseudonym(1)].concat();
        entries.sort();
        assert_eq!((&entries[..], forgets.faulty.len()), (&b"abcd"[..], 0));
    }

    let (part, bytes) = files(folder.path()).into_iter().find(|(_, bytes)| !bytes.is_empty()).unwrap();
    fs::write(part, &bytes[1..]).unwrap();
    assert!(Forgets::gather(&backup, [folder.path().into()]).whole.is_empty());
}
