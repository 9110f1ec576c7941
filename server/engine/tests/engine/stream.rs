//! What a stream pushes and withdraws.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use recalld_core::{context::tokens, id::ItemId, item::Filter, memory::Status, settings::Strength};
use recalld_engine::{Event, Level, Listener, Listening, NewMemory, Target};

use crate::{
    user::{User, given, item, labels, said, slotted, with_id},
    windows::{random_tokens, windows},
    world::{World, day},
};

const ALLERGY: &str = "I am allergic to peanuts.";
const SNACK: &str = "For a snack, try apple slices with peanut butter.";
const NOTHING: [&str; 0] = [];

struct Stream<'a> {
    user: &'a User<'a>,
    listener: Listener,
}

impl<'a> Stream<'a> {
    fn open(user: &'a User<'a>, set: impl FnOnce(&mut Listening)) -> Self {
        let mut options = Listening::new(user.scope.clone());
        set(&mut options);
        Self { user, listener: user.engine.listen(options).unwrap() }
    }

    fn hear(&mut self, text: &str) -> &mut Self {
        self.user.engine.hear(&mut self.listener, &windows([text])).unwrap();
        self
    }

    /// A push as its text, and a withdrawal as its id.
    fn events(&mut self) -> Vec<String> {
        let show = |event| match event {
            Event::Push { hit, .. } => hit.content,
            Event::Withdrawal(id) => id.to_string(),
        };
        std::iter::from_fn(|| self.listener.next_event()).map(show).collect()
    }
}

fn pushes(user: &User, text: &str) -> Vec<String> {
    Stream::open(user, |_| {}).hear(text).events()
}

#[test]
fn a_memory_is_pushed_once_when_the_text_comes_to_it_in_either_language() {
    let world = World::new();
    let ana = world.ana();
    ana.send([with_id("m1", said(ALLERGY)), said("我养了一只橘猫，叫年糕。"), said("I drive a Toyota Yaris.")]);
    let mut stream = Stream::open(&ana, |_| {});
    assert_eq!(stream.hear("The French Revolution began in 1789, with a financial crisis.").events(), NOTHING);
    let Some(Event::Push { hit, context }) = stream.hear(SNACK).listener.next_event() else { panic!("no push") };
    assert!(hit.message_ids[0].as_str() == "m1" && context.contains(&format!("[{}]", hit.item.id())));
    assert_eq!(stream.hear(SNACK).events(), NOTHING);
    assert!(stream.hear("给猫换猫粮要循序渐进，先观察猫咪有没有软便。").events()[0].contains("橘猫"));
}

#[test]
fn any_split_of_a_reply_into_tokens_pushes_the_same() {
    let world = World::new();
    let ana = world.ana();
    ana.give_all([ALLERGY, "I'm terrified of flying.", "我恐高。", "I play the oboe."].map(given));
    let reply = format!("The easiest way there is a direct flight, which takes three hours. {SNACK}");
    let (expected, mut random) = (pushes(&ana, &reply), fastrand::Rng::with_seed(8));
    assert!(expected.contains(&ALLERGY.to_owned()));
    for longest in [1, 3, 8, 20, 50] {
        let mut stream = Stream::open(&ana, |_| {});
        for window in windows(random_tokens(&mut random, &reply, longest)) {
            world.engine.hear(&mut stream.listener, &[window]).unwrap();
        }
        assert_eq!(stream.events(), expected);
    }
}

#[test]
fn a_stream_sees_only_what_its_scope_its_filter_and_the_settings_allow() {
    let world = World::new();
    let ana = world.ana();
    let kitchen = ana.project("kitchen");
    let id = kitchen.give(NewMemory { metadata: labels(&[("source", "form")]), ..given(ALLERGY) });
    let filtered = |user, filter| Stream::open(user, |it| it.filter = filter).hear(SNACK).events();
    assert_eq!(pushes(&kitchen, SNACK), [ALLERGY]);
    assert_eq!([pushes(&ana, SNACK), pushes(&world.user("ben").project("kitchen"), SNACK)], [NOTHING; 2]);
    assert_eq!(filtered(&ana, Filter { all_projects: true, ..Filter::default() }), [ALLERGY]);
    assert_eq!(filtered(&kitchen, Filter { metadata: labels(&[("source", "chat")]), ..Filter::default() }), NOTHING);
    assert_eq!(Stream::open(&kitchen, |it| it.min_relevance = Some(1.0)).hear(SNACK).events(), NOTHING);

    kitchen.set_status(id, Status::Archived);
    assert_eq!(pushes(&kitchen, SNACK), NOTHING);
    kitchen.set_status(id, Status::Active);
    kitchen.set(|settings| settings.strength = Strength::Off);
    assert_eq!(pushes(&kitchen, SNACK), NOTHING);
}

#[test]
fn pushes_stay_within_any_token_budget() {
    let world = World::new();
    let ana = world.ana();
    ana.give_all(
        [ALLERGY, "I love apples.", &"I spread peanut butter on apple slices and on toast. ".repeat(60)].map(given),
    );
    let spent = [0, 1, 60, 100, 150, 250, 1500, usize::MAX].map(|budget| {
        let mut stream = Stream::open(&ana, |it| (it.token_budget, it.min_relevance) = (budget, Some(0.0)));
        stream.hear(SNACK);
        let cost = |event| if let Event::Push { context, .. } = event { tokens(&context) } else { 0 };
        let spent: usize = std::iter::from_fn(|| stream.listener.next_event()).map(cost).sum();
        assert!(spent <= budget, "{spent} of {budget}");
        spent
    });
    assert!(spent[4] > 0 && spent[6] > 250, "{spent:?}");
}

#[test]
fn what_the_prompt_has_is_not_pushed_and_is_withdrawn_when_it_goes() {
    let world = World::new();
    let ana = world.ana();
    ana.say(ALLERGY);
    let (memory, message, unknown) = (ana.memory("peanuts").id, ana.messages()[0].id(), ItemId::from_bits(7));
    let [mut by_memory, mut by_message] = [memory, message].map(|id| Stream::open(&ana, |it| it.known = vec![id, id]));
    assert_eq!([by_memory.hear(SNACK).events(), by_message.hear(SNACK).events()], [NOTHING; 2]);
    assert_eq!(Stream::open(&ana, |it| it.known = vec![unknown]).events(), [unknown.to_string()]);

    ana.session("").forget(Target::Entire(Level::User));
    assert_eq!(by_memory.hear("").events(), [memory.to_string()]);
    assert_eq!(by_message.hear("").events(), [message.to_string()]);
}

#[test]
fn a_push_that_is_forgotten_before_it_is_sent_is_never_sent() {
    let world = World::new();
    let ana = world.ana();
    let id = ana.give(given(ALLERGY));
    let mut stream = Stream::open(&ana, |it| it.token_budget = 130);
    assert!(stream.hear(SNACK).listener.has_events());
    ana.forget(item(id));
    assert_eq!(stream.hear("").events(), NOTHING);
    ana.give(given("Peanuts give me hives."));
    assert_eq!(stream.hear("").events(), ["Peanuts give me hives."], "its tokens are given back");
}

#[test]
fn a_replaced_or_edited_memory_is_withdrawn_and_what_holds_now_is_pushed() {
    let world = World::new();
    let ana = world.ana();
    let text = "Since you live in Berlin, visit the Berlin Wall memorial.";
    let old = ana.give(slotted("city", "I live in Berlin."));
    let mut stream = Stream::open(&ana, |_| {});
    assert_eq!(stream.hear(text).events(), ["I live in Berlin."]);
    let new = ana.give(slotted("city", "I moved to Lisbon."));
    assert_eq!(stream.hear("").events(), [&old.to_string(), "I moved to Lisbon."]);
    assert_eq!(pushes(&ana, text), ["I moved to Lisbon."]);

    ana.give(given("I play the oboe."));
    assert_eq!(stream.hear("").events(), NOTHING);
    ana.reword(new, "I moved to Porto.");
    assert_eq!(stream.hear("").events(), [&new.to_string(), "I moved to Porto."]);
}

#[test]
fn a_pushed_memory_is_withdrawn_at_its_expiry() {
    let world = World::new();
    let ana = world.ana();
    let id = ana.give(NewMemory { expires_at: Some(day(1)), ..given(ALLERGY) });
    let mut stream = Stream::open(&ana, |_| {});
    assert_eq!(stream.hear(SNACK).events(), [ALLERGY]);
    assert!(!world.engine.has_expired(&stream.listener));
    world.wait(2);
    assert!(world.engine.has_expired(&stream.listener));
    assert_eq!(stream.hear("").events(), [id.to_string()]);
    assert!(!world.engine.has_expired(&stream.listener));
}

#[test]
fn a_watch_hears_its_own_users_commits_until_it_is_dropped() {
    let world = World::new();
    let (ana, rings) = (world.ana(), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&rings);
    let watch = world.engine.watch(&ana.scope.owner, move || _ = counted.fetch_add(1, SeqCst));
    let id = ana.give(given(ALLERGY));
    world.user("ben").give(given(ALLERGY));
    ana.ask("peanuts");
    ana.forget(item(id));
    assert_eq!(rings.load(SeqCst), 2);
    drop(watch);
    assert_eq!(Arc::strong_count(&rings), 1);
}
