//! Working memory, the context for a turn, and the profile.

use recalld_core::{
    context::tokens,
    memory::{Action, Category, Section, Status, Tier},
};
use recalld_engine::{Edit, NewMemory};

use crate::{user::*, world::*};

fn entry(section: Section, content: &str) -> NewMemory {
    NewMemory { section: Some(section), ..given(content) }
}

fn board(user: &User) -> Vec<(Section, String)> {
    let entries = user.engine.board(&user.scope).unwrap().into_iter();
    entries.map(|(section, entry)| (section, entry.memory.content().to_owned())).collect()
}

#[test]
fn a_choice_for_this_task_stays_in_its_session_and_ends_with_it() {
    for words in ["For now, let's use SQLite for this task.", "这次先用简单方案。"] {
        let world = World::new();
        let ana = world.ana();
        ana.say(words);
        assert_eq!((board(&ana).len(), ana.memories(&[])[0].tier), (1, Tier::Working));
        assert!(ana.session("s2").active().is_empty() && board(&ana.session("s2")).is_empty());
        assert_eq!(actions(&world.engine.end_session(&ana.scope).unwrap()), [Action::Finished]);
        assert_eq!((board(&ana).len(), ana.contents(Status::Archived).len()), (0, 1));
    }
}

#[test]
fn a_change_of_project_archives_the_board() {
    let world = World::new();
    let (atlas, other) = (world.ana().project("atlas"), world.ana().project("atlas").session("s2"));
    [&atlas, &other].iter().for_each(|user| drop(user.give_all([entry(Section::Todo, "Write the changelog.")])));
    atlas.project("borealis").say("Hello again.");
    assert_eq!((board(&atlas).len(), board(&other).len()), (0, 1));
}

#[test]
fn a_caller_can_edit_move_tick_off_and_promote_entries() {
    let world = World::new();
    let ana = world.ana();
    let (choice, todo) = (ana.give(entry(Section::Decision, "Use Redis.")), ana.give(entry(Section::Todo, "写测试。")));
    ana.reword(choice, "Use Valkey.");
    ana.update(choice, Edit { section: Some(Some(Section::Rejected)), ..Edit::default() });
    assert_eq!(ana.set_status(todo, Status::Archived).current.action, Action::Finished);
    assert_eq!(board(&ana), [(Section::Rejected, "Use Valkey.".into())]);
    assert_eq!(ana.update(choice, Edit { tier: Some(Tier::LongTerm), ..Edit::default() }).section, None);
    assert_eq!(ana.session("s2").active(), ["Use Valkey."]);
}

#[test]
fn reporting_a_to_do_done_clears_that_one_alone() {
    for [todo, other, report] in [
        ["Write the migration script.", "Update the README.", "I finished the migration script."],
        ["写数据库迁移脚本。", "更新部署文档。", "数据库迁移脚本已经写完了。"],
    ] {
        let world = World::new();
        let ana = world.ana();
        ana.give_all([entry(Section::Todo, todo), entry(Section::Todo, other)]);
        ana.say(report);
        let todos: Vec<_> = board(&ana).into_iter().filter(|(section, _)| *section == Section::Todo).collect();
        assert_eq!(todos, [(Section::Todo, other.into())]);
    }
}

#[test]
fn entries_replace_neither_their_list_nor_what_lasts() {
    let world = World::new();
    let ana = world.ana();
    ana.session("s0").give(given("We use Postgres."));
    ana.give(entry(Section::Decision, "We use Postgres."));
    assert_eq!(board(&ana), [(Section::Decision, "We use Postgres.".into())]);
    ana.give(entry(Section::Decision, "We use SQLite instead of Postgres now."));
    assert_eq!(ana.session("s2").active(), ["We use Postgres."]);

    let bo = world.user("bo").session("s1");
    bo.give(entry(Section::Rejected, "Set the port to 8080."));
    bo.give(entry(Section::Rejected, "Set the port to 9090."));
    assert_eq!(board(&bo).len(), 2);
}

#[test]
fn a_constraint_from_the_start_of_a_long_task_is_there_at_its_end_within_any_budget() {
    for (constraint, mark, step, query) in [
        ("The service must never use more than 256 MB of memory.", "256 MB", "Now refactor module", "What next?"),
        ("这个服务的内存绝对不能超过256MB。", "256MB", "接下来重构模块", "下一步做什么？"),
    ] {
        let world = World::new();
        let ana = world.ana();
        ana.session("s0").give_all([given("I am a nurse."), given("I keep bees.")]);
        ana.give(NewMemory { category: Some(Category::Instruction), ..given("Always answer briefly.") });
        ana.say(constraint);
        let task = |n| NewMemory { section: Some(Section::Task), ..slotted(&format!("{n}"), &format!("{step} {n}")) };
        ana.give_all((0..60).map(task).collect::<Vec<_>>());
        ana.send((0..20).flat_map(|n| [said("OK?"), replied(&format!("{step} {n}: done."))]).collect::<Vec<_>>());

        for budget in (0..400).step_by(23).chain([1000, 3000, usize::MAX]) {
            let context = ana.briefing(query, budget).context;
            assert!(tokens(&context) <= budget);
            assert!(budget < 250 || context.contains(mark), "{budget}: {context}");
        }
        let brief = ana.briefing(query, 3000);
        assert_eq!((brief.recent_turns.len(), brief.instructions.len()), (6, 1));
        assert_eq!(brief.recent_turns[5].content, format!("{step} 19: done."));
        assert!(brief.context.contains("I keep bees."));
    }
}

#[test]
fn long_turns_are_given_three_at_a_time() {
    let world = World::new();
    let ana = world.ana();
    ana.send(vec![replied(&"The build passed on every platform. ".repeat(40)); 8]);
    assert_eq!(ana.briefing("", 3000).recent_turns.len(), 3);
}

#[test]
fn the_profile_holds_long_term_memories_and_is_never_stale() {
    let world = World::new();
    let ana = world.ana();
    let has = |words: [&str; 2]| words.map(|words| ana.profile().contains(words));
    ana.say("I prefer window seats.");
    ana.give(slotted("home", "I live in Berlin."));
    assert_eq!(has(["Berlin", "window"]), [true, false]);
    let id = ana.give(slotted("home", "我住在杭州。"));
    assert_eq!(has(["杭州", "Berlin"]), [true, false]);
    ana.reword(id, "我住在苏州。");
    assert_eq!(has(["苏州", "杭州"]), [true, false]);
    ana.forget(item(id));
    assert_eq!(ana.profile(), "");
}
