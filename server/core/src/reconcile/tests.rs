//! The whole judgement, fitted to a toy embedder that knows only which characters a text has.

use std::sync::{
    LazyLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{axes::unit, *};
use crate::model::{Comparer, Embedder, ModelError, ModelIdentity, Side};

const DIMENSIONS: usize = 32;

static RECONCILER: LazyLock<Reconciler> = LazyLock::new(|| {
    let identity = ModelIdentity { name: "toy".into(), fingerprint: "toy".into(), dimensions: DIMENSIONS };
    let fitted = Reconciler::fit(&Toy(identity)).unwrap();
    serde_json::from_str(&serde_json::to_string(&fitted).unwrap()).unwrap()
});

struct Toy(ModelIdentity);

impl Embedder for Toy {
    fn identity(&self) -> &ModelIdentity {
        &self.0
    }

    fn embed(&self, _: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        Ok(texts.iter().map(|text| vector(text)).collect())
    }
}

fn vector(text: &str) -> Vec<f32> {
    let mut counts = vec![0.1; DIMENSIONS];
    text.chars().for_each(|c| counts[c as usize % DIMENSIONS] += 1.0);
    unit(counts)
}

fn claim(text: &str, slot: Option<(&str, bool)>) -> Claim {
    let slot = slot.map(|(attribute, many)| Slot { subject: "self".into(), attribute: attribute.into(), many });
    RECONCILER.read(text, &vector(text), slot.as_ref())
}

fn relate(earlier: &str, later: &str) -> Relation {
    RECONCILER.relate(&claim(earlier, None), &claim(later, None), &mut SecondOpinion::default())
}

#[test]
fn wording_alone_settles_plain_pairs() {
    for (earlier, later, relation) in [
        ("I live in Berlin.", "I live in Lisbon.", Relation::Replaces),
        ("I love olives.", "I can't stand olives any more.", Relation::Replaces),
        ("I prefer window seats.", "I prefer a window seat.", Relation::Duplicate),
        ("I have a spaniel.", "I have a spaniel named Juno.", Relation::Refines),
        ("I have a spaniel named Juno.", "I have a spaniel.", Relation::Duplicate),
        ("I bought a lamp for $30", "I bought a rug for $80", Relation::Coexists),
        ("我住在上海。", "我弟弟住在广州。", Relation::Coexists),
    ] {
        assert_eq!(relate(earlier, later), relation, "{earlier} / {later}");
    }
}

#[test]
fn statements_about_differently_named_or_numbered_things_are_both_kept() {
    for (earlier, later) in [
        ("Shelf 12 holds the winter stock.", "Shelf 13 holds the winter stock."),
        ("Ticket OPS-7 is closed.", "Ticket OPS-8 is closed."),
        ("Plot 41 gets morning sun", "Plot 42 gets morning sun"),
        ("Invoice 71 was cancelled", "Invoice 72 was cancelled"),
        ("Fact number 8: wombats dig", "Fact number 9: wombats dig"),
        ("Server mx-1 runs Debian", "Server mx-2 runs Ubuntu"),
        ("第8条：随手关灯", "第9条：随手关灯"),
        ("一期的钥匙在门卫", "二期的钥匙在前台"),
        ("Fact 8", "Fact 9"),
        ("Server A runs Debian", "Server B runs Debian"),
        ("Ida works at Acme", "Ruy now works at Initech"),
        ("Ida likes plums", "Ruy likes plums"),
        ("Ida lives in Graz", "Ruy lives in Linz"),
        ("小韦爱吃梨", "小岳爱吃梨"),
    ] {
        assert_eq!(relate(earlier, later), Relation::Coexists, "{earlier} / {later}");
    }
}

#[test]
fn an_agents_third_person_is_the_speaker() {
    assert_eq!(relate("I live in Berlin.", "User lives in Berlin."), Relation::Duplicate);
    assert_eq!(relate("User lives in Berlin.", "The user lives in Lisbon."), Relation::Replaces);
}

#[test]
fn the_same_words_with_another_unit_of_time_or_in_opposite_places_replace() {
    for (earlier, later) in
        [("Drafts are kept 9 days", "Drafts are kept 9 weeks"), ("use tabs, not spaces", "use spaces, not tabs")]
    {
        assert_eq!(relate(earlier, later), Relation::Replaces, "{earlier} / {later}");
    }
}

#[test]
fn another_period_or_hour_is_never_a_duplicate() {
    for (earlier, later) in [
        ("the digest goes out monthly", "digest is weekly"),
        ("no drilling before 9", "no drilling after 9"),
        ("晚上十点关门", "晚上十一点关门"),
    ] {
        assert!(!matches!(relate(earlier, later), Relation::Duplicate | Relation::Refines), "{earlier} / {later}");
    }
}

#[test]
fn a_second_payment_or_pet_leaves_the_first_alone() {
    assert_eq!(relate("I paid 30 for the taxi", "I paid 42 for the taxi"), Relation::Coexists);
    assert_eq!(relate("养了只刺猬", "养了三只兔子"), Relation::Coexists);
}

#[test]
fn a_callers_slots_override_the_guess() {
    let relate = |earlier, a, later, b| {
        RECONCILER.relate(&claim(earlier, Some(a)), &claim(later, Some(b)), &mut SecondOpinion::default())
    };
    let (home, cabin, towns) = (("home", false), ("cabin", false), ("towns", true));
    assert_eq!(relate("I like Bach.", home, "A red kite.", home), Relation::Replaces);
    assert_eq!(relate("I live in Berlin.", home, "i live in berlin", home), Relation::Duplicate);
    assert_eq!(relate("I live in Berlin.", home, "I live in Lisbon.", cabin), Relation::Coexists);
    assert_eq!(relate("I live in Berlin.", towns, "I live in Lisbon.", towns), Relation::Coexists);
    assert_eq!(claim("I live in Berlin.", Some(cabin)).slot().unwrap().attribute, "cabin");
}

/// Is certain of one verdict, or fails, and counts the pairs that it is asked about.
struct Certain(Option<usize>, AtomicUsize);

impl Comparer for Certain {
    fn compare(&self, _: &str, _: &str) -> Option<[f32; 4]> {
        self.1.fetch_add(1, Relaxed);
        self.0.map(|verdict| std::array::from_fn(|n| if n == verdict { 30.0 } else { 0.0 }))
    }
}

fn relate_with(comparer: &Certain, earlier: &Claim, later: &Claim) -> Relation {
    RECONCILER.relate(earlier, later, &mut SecondOpinion::new(Some(comparer)))
}

#[test]
fn the_comparer_can_overrule_the_network_and_its_failure_changes_nothing() {
    let (earlier, later) = (claim("I live in Berlin.", None), claim("I live in Lisbon.", None));
    assert_eq!(relate_with(&Certain(Some(3), 0.into()), &earlier, &later), Relation::Coexists);
    assert_eq!(relate_with(&Certain(None, 0.into()), &earlier, &later), Relation::Replaces);
}

#[test]
fn a_change_of_one_small_word_replaces_if_the_comparer_says_so() {
    let (earlier, later) = (claim("Turn notifications on.", None), claim("Turn notifications off.", None));
    assert_eq!(relate_with(&Certain(Some(2), 0.into()), &earlier, &later), Relation::Replaces);
}

#[test]
fn a_kind_of_thing_that_is_liked_is_the_same_in_either_number() {
    let related = |a, b| relate_with(&Certain(Some(2), 0.into()), &claim(a, None), &claim(b, None));
    assert_eq!(related("I prefer short answers.", "i prefer a short answer"), Relation::Duplicate);
    assert_eq!(related("We love the Sunday roast.", "We love the sunday roast"), Relation::Duplicate);
    assert_eq!(related("I like Paris and Athens.", "i like paris and athens"), Relation::Duplicate);
    assert_ne!(related("I have a dog.", "I have dogs."), Relation::Duplicate);
    assert_ne!(related("I love my dog.", "I love my dogs."), Relation::Duplicate);
}

#[test]
fn the_comparer_cannot_merge_two_figures() {
    let (earlier, later) = (claim("My rent is 900.", None), claim("rent's 950 a month", None));
    let relation = relate_with(&Certain(Some(0), 0.into()), &earlier, &later);
    assert!(!matches!(relation, Relation::Duplicate | Relation::Refines));
}

#[test]
fn the_comparer_reads_only_a_few_pairs_and_none_that_slots_or_subjects_settle() {
    let (comparer, home) = (Certain(Some(3), 0.into()), Some(("home", false)));
    let [berlin, lisbon] = ["I live in Berlin.", "I live in Lisbon."];
    assert_eq!(relate_with(&comparer, &claim(berlin, home), &claim(lisbon, home)), Relation::Replaces);
    relate_with(&comparer, &claim(berlin, None), &claim("My sister lives in Lisbon.", None));
    assert_eq!(comparer.1.load(Relaxed), 0);
    let mut opinion = SecondOpinion::new(Some(&comparer));
    for _ in 0..20 {
        RECONCILER.relate(&claim(berlin, None), &claim(lisbon, None), &mut opinion);
    }
    assert_eq!(comparer.1.load(Relaxed), opinion::MOST_PAIRS);
}

#[test]
fn a_bare_correction_replaces_within_its_thread() {
    let (earlier, later) = (claim("周末去吃火锅吧", None), claim("算了，还是烧烤吧", None));
    assert_eq!(RECONCILER.relate_in_thread(&earlier, &later, &mut SecondOpinion::default()), Relation::Replaces);
}

#[test]
fn long_texts_are_duplicates_only_when_all_their_words_agree() {
    let long = "The boiler was serviced and the filter was changed. ".repeat(300);
    assert_eq!(relate(&long, &long.to_uppercase()), Relation::Duplicate);
    assert_eq!(relate(&long, &format!("{long} It leaks.")), Relation::Coexists);
}

#[test]
fn texts_that_differ_only_in_a_symbol_are_not_duplicates() {
    for (earlier, later) in [("The freezer is at -5", "The freezer is at 5"), ("The fee is $30", "The fee is €30")] {
        assert_ne!(relate(earlier, later), Relation::Duplicate, "{earlier} / {later}");
    }
}

#[test]
fn any_text_is_a_duplicate_of_itself_and_nothing_panics() {
    let pieces = [
        "I ", "not ", "我", "万", "九", "'s", "’", "(", "2023", ")", "。", "é", "İ", "🙂", "-", "½", " to ", "\0", "a",
        "$",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    let mut text = || (0..random.usize(..150)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    for _ in 0..500 {
        let (a, b) = (text(), text());
        assert_eq!(relate(&a, &a), Relation::Duplicate);
        RECONCILER.relate_in_thread(&claim(&a, None), &RECONCILER.read(&b, &[], None), &mut SecondOpinion::default());
    }
}
