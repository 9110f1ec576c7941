use recalld_store::{Commit, Shared, Since, Store};

use super::open;
use crate::{
    cluster::Cluster,
    fixture::{commit, erase, owner, owner_in, put, records},
};

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}

fn count(url: &str, table: &str) -> usize {
    let schema = Cluster::shared().sql(url, "SELECT schema FROM recalld.stores");
    Cluster::shared().sql(url, &format!("SELECT count(*) FROM {schema}.{table}")).parse().unwrap()
}

#[test]
fn an_erased_user_leaves_no_id_and_no_record_in_the_tables_or_their_statistics() {
    let (cluster, ana) = (Cluster::shared(), owner_in("acme 公司", "an\0a🦀"));
    let url = cluster.database();
    let store = open(&url);
    commit(&store, &ana, Commit { busy: true, ..put(vec![(1, b"peanuts".into()), (2, b"peanuts".into())]) });
    commit(&store, &owner("bo"), put(records(0..3, 9)));
    cluster.sql(&url, "ANALYZE");
    commit(&store, &ana, erase([1]));
    let held = |text| (cluster.dump(&url) + &cluster.sql(&url, "SELECT * FROM pg_stats")).contains(&hex(text));
    assert_eq!(store.busy().unwrap(), []);
    assert!(held(ana.user.as_str()) && held("peanuts"));

    commit(&store, &ana, Commit { listed: false, ..erase([2]) });
    assert!(!held(ana.user.as_str()) && !held("peanuts") && !cluster.dump(&url).contains(&hex(ana.tenant.as_str())));
    assert_eq!(count(&url, "erasures"), 0);
}

#[test]
fn old_erasures_are_dropped_and_whoever_needs_them_is_told_to_load_again() {
    let (url, ana) = (Cluster::shared().database(), owner("ana"));
    let store = open(&url);
    let mut revisions = vec![commit(&store, &ana, put(records(0..200, 9)))];
    for key in 0..200 {
        revisions.push(store.commit(&ana, Commit { expected: revisions[key as usize], ..erase([key]) }).unwrap());
    }
    assert_eq!(count(&url, "erasures"), 128);
    assert_eq!(store.changes(&ana, revisions[71]).unwrap(), Since::Unknown);
    let Since::Changed(changes) = store.changes(&ana, revisions[72]).unwrap() else { panic!("they are on record") };
    assert_eq!(changes.erased, Vec::from_iter(72..200));
}

#[test]
fn an_audit_finds_what_cannot_be_read_and_drops_only_that() {
    let (store, ana) = (open(&Cluster::shared().database()), owner("ana"));
    commit(&store, &ana, put([records([1], 9), records([2], 5)].concat()));
    commit(&store, &owner("bo"), put(records([1], 9)));
    let audit = |drop_damaged| store.audit(&|bytes| bytes.len() == 9, drop_damaged).unwrap();
    for found in [audit(false), audit(true)] {
        assert_eq!((found.users, found.records, found.harmed.len()), (2, 2, 1));
        assert_eq!((found.harmed[0].owner.as_ref(), &found.harmed[0].damaged[..]), (Some(&ana), &[2][..]));
    }
    assert!(audit(false).is_sound());
    assert_eq!(store.load(&ana).unwrap().records, records([1], 9));
    assert_eq!(store.users(&ana.tenant, None, 9).unwrap().users.len(), 2);
}
