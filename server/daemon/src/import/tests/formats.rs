//! What each format gives.

use super::*;
use crate::import::named_column;

#[test]
fn chatgpt_gives_what_was_said_on_the_open_branch_or_the_latest() {
    let reading = read(CHATGPT);
    let expected = [
        "gpt-1 2024-03-01T09:00:00.25Z user: I'm allergic to peanuts. Is this safe?",
        "gpt-1 2024-03-01T09:00:00.25Z assistant: No, satay has peanuts.",
        "gpt-1 2024-03-01T09:01:00Z user: 我住在杭州。",
        "gpt-2 2024-03-02T09:00:00Z user: Name a bird.",
        "gpt-2 2024-03-02T09:00:02Z assistant: Heron.",
    ];
    assert_eq!(reading.lines(), expected);
    assert_eq!(reading.survey.passed_over, 8);
    let one = CHATGPT.lines().nth(2).unwrap();
    assert_eq!(read(one).lines(), expected[3..]);
    let circle = one.replace(r#""parent": null"#, r#""parent": "again""#);
    assert_eq!(read(circle).entries.len(), 3);
}

#[test]
fn claude_gives_its_text_blocks_on_the_latest_branch() {
    let expected = [
        "claude-1 2025-02-03T10:00:00Z user: I keep bees.",
        "claude-1 2025-02-03T10:02:00Z assistant: Let me look.\n\nCheck them weekly.",
        "claude-1 2025-02-03T10:03:00Z user: Thanks.",
    ];
    assert_eq!(read(CLAUDE).lines(), expected);
    let chosen = CLAUDE.replace(r#""name""#, r#""current_leaf_message_uuid": "left", "name""#);
    assert_eq!(read(chosen).contents(), ["I keep bees.", "Wasps?"]);
    assert_eq!(read(CLAUDE.replace("parent_message_uuid", "other")).entries.len(), 4);
}

#[test]
fn a_transcript_gives_its_typed_turns() {
    let expected = [
        "code-1 2026-02-16T18:47:50.59Z user: Always use tabs in this repository.",
        "code-1 2026-02-16T18:47:50.59Z assistant: Noted.",
    ];
    assert_eq!(read(CLAUDE_CODE).lines(), expected);
}

#[test]
fn mem0_gives_memories_dated_by_their_last_update() {
    let reading = read(MEM0);
    let expected = [
        "memory: ana works at the harbour",
        "2025-06-01T08:00:00-07:00 memory: Lives in Lisbon",
        "run-1 2025-01-02T08:00:00Z memory: Plays the oboe",
    ];
    assert_eq!(reading.lines(), expected);
    let Body::Memory(first) = &reading.entries[1].body else { panic!() };
    assert_eq!(["floor", "categories", "source"].map(|key| &first.metadata[key]), ["3", "home, city", "mem0"]);

    let open_memory = r#"{"user": {"id": "u"}, "apps": [{"name": "a"}], "memories": [
        {"id": "1", "content": "Kept", "state": "active"}, {"id": "2", "content": "Gone", "state": "deleted"}
    ], "status_history": [{"id": "3"}]}"#;
    assert_eq!(read(open_memory).lines(), ["memory: Kept"]);
    let by_user =
        r#"{"user_id": "ana", "memories": [{"memory": "A"}]} {"user_id": "ben", "results": [{"memory": "B"}]}"#;
    assert_eq!(Vec::from_iter(read(by_user).survey.users), ["ana", "ben"]);
}

#[test]
fn a_graph_gives_a_memory_for_each_observation_and_relation() {
    let expected = [
        "Ana Reis (person): Lives in Lisbon",
        "Ana Reis (person): Likes tea",
        "Ben (person): Lives in Oslo",
        "Ben (person): Likes tea",
        "Harbour (company)",
        "Ana Reis works at Harbour",
        "Ben works at Harbour",
    ];
    assert_eq!(read(MCP_MEMORY).contents(), expected);
    let lines: Vec<_> = MCP_MEMORY.lines().collect();
    let graph = format!(r#"{{"entities": [{}], "relations": [{}]}}"#, lines[..3].join(","), lines[3..].join(","));
    assert_eq!(read(graph).sent(), read(MCP_MEMORY).sent());
}

#[test]
fn messages_are_read_as_conversations_or_one_by_one() {
    let expected = [
        "api-1 2025-05-20T09:00:00Z user: Weather in Graz?",
        "api-1 2025-05-20T09:00:00Z assistant: [tool call] weather({})",
        "api-1 2025-05-20T09:00:00Z tool: Snow",
        "made-up  user: I'm vegetarian.",
        "made-up  assistant: Noted.",
        "import-2025-05-21 2025-05-21T09:00:00Z user: My cat is called Miso.",
    ];
    assert_eq!(read(MESSAGES).lines(), expected);
    let lists = "[{\"role\": \"user\", \"content\": \"A\"}]\n[{\"role\": \"user\", \"content\": \"B\"}]";
    let reading = read(lists);
    assert_ne!(reading.entries[0].session, reading.entries[1].session);
}

#[test]
fn a_table_gives_tickets_turns_or_memories() {
    let tickets = [
        "T-1 2025-03-04T09:30:00Z user: Login fails\n\nI use Firefox, on Debian.\nIt says \"expired\".",
        "T-1 2025-03-04T09:30:00Z assistant: Clear the cookies.",
        "T-2 2025-03-25T14:05:00Z user: 发票\n\n我们公司在成都。",
    ];
    assert_eq!(read(TICKETS).lines(), tickets);
    let chat = read(CHAT).lines();
    assert_eq!(
        chat[1..3],
        ["c2 2025-03-25T14:05:00Z userBen: I drive a van.", "c1 2025-03-04T09:31:00Z assistant: Hello, Zoë."]
    );
    assert_eq!(read("user,assistant\nHi,Hello").lines(), ["made-up  user: Hi", "made-up  assistant: Hello"]);
    assert_eq!(
        read("日期,时间,角色,内容\n2025/3/4,9:30,客服,您好").lines(),
        ["import-2025-03-04 2025-03-04T09:30:00Z assistant: 您好"]
    );
    assert_eq!(read("id,memory\n1,Likes tea").lines(), ["memory: Likes tea"]);

    let columns = ["content=Call Notes", "time="].map(|it| named_column(it).unwrap()).to_vec();
    let notes = "time,call_notes\nnoon,Wants a refund";
    assert!(read(notes).bad[0].contains("--column content="));
    assert_eq!(
        read_with(notes.as_bytes(), &Options { columns, ..options() }).lines(),
        ["made-up  user: Wants a refund"]
    );
}

#[test]
fn an_agents_rows_belong_to_the_customer_of_their_session() {
    let reading = read("ticket,user_id,role,text\n1,ana,customer,A\n2,ben,customer,B\n1,,agent,C\n2,sam,agent,D");
    assert_eq!(Vec::from_iter(reading.entries.iter().map(|entry| &entry.user)), ["ana", "ben", "ana", "ben"]);
    assert_eq!(Vec::from_iter(reading.survey.users), ["ana", "ben"]);
}

#[test]
fn a_longer_file_keeps_the_ids_of_a_shorter_and_a_repeated_turn_has_its_own() {
    let said = ["Hi", "Hello", "ok", "ok", "ok"].into_iter().zip(["user", "assistant"].into_iter().cycle());
    let turns: Vec<_> =
        said.map(|(content, role)| format!(r#"{{"role": "{role}", "content": "{content}"}}"#)).collect();
    let rows: Vec<_> = CHAT.lines().map(str::to_owned).collect();
    type Join = fn(&[String]) -> String;
    let conversation: Join = |turns| format!(r#"{{"messages": [{}]}}"#, turns.join(","));
    let lines: Join = |lines| lines.join("\n");
    for (parts, join) in [(&turns, conversation), (&turns, lines), (&rows, lines)] {
        let whole = read(join(parts));
        for length in 2..parts.len() {
            assert!(whole.sent().starts_with(&read(join(&parts[..length])).sent()));
        }
        assert!((1..whole.entries.len()).all(|at| !whole.sent()[..at].contains(&whole.sent()[at])));
    }
}
