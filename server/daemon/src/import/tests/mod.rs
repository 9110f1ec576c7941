mod faults;
mod formats;
mod savings;

use jiff::tz::TimeZone;

use super::{Body, Entry, Found, Options, Survey, filing::Filing, source};

macro_rules! samples {
    ($($name:ident = $file:literal),* $(,)?) => {
        $(const $name: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/import/", $file));)*
        const SAMPLES: &[&str] = &[$($name),*];
    };
}

samples! {
    CHATGPT = "chatgpt.json",
    CLAUDE = "claude.json",
    CLAUDE_CODE = "claude-code.jsonl",
    MEM0 = "mem0.json",
    MCP_MEMORY = "mcp-memory.jsonl",
    MESSAGES = "messages.jsonl",
    TICKETS = "tickets.csv",
    CHAT = "chat.csv",
}

fn options() -> Options {
    let (project, session) = Default::default();
    Options { encoding: None, zone: TimeZone::UTC, date_order: None, columns: Vec::new(), project, session }
}

#[derive(Debug)]
struct Reading {
    entries: Vec<Entry>,
    /// Each with its position.
    bad: Vec<String>,
    survey: Survey,
}

fn read_with(bytes: impl std::io::Read, options: &Options) -> Reading {
    let (mut entries, mut bad) = (Vec::new(), Vec::new());
    let mut sink = |found| {
        match found {
            Found::Entry(entry) => entries.push(*entry),
            Found::Bad(at, problem) => bad.push(format!("{at}: {problem}")),
        }
        Ok(())
    };
    let mut filing = Filing::new(options, &mut sink);
    filing.file("f", |filing| source::text(bytes, filing)).unwrap();
    let survey = filing.finish();
    Reading { entries, bad, survey }
}

/// Twice, as the command does.
fn read(bytes: impl AsRef<[u8]>) -> Reading {
    let first = read_with(bytes.as_ref(), &options());
    let Some(order) = first.survey.date_order else { return first };
    read_with(bytes.as_ref(), &Options { date_order: Some(order), ..options() })
}

impl Reading {
    /// All that would be sent.
    #[track_caller]
    fn sent(&self) -> Vec<(&str, &str, &Body)> {
        assert_eq!(self.bad, [""; 0]);
        self.entries.iter().map(|entry| (&*entry.user, &*entry.session, &entry.body)).collect()
    }

    fn contents(&self) -> Vec<&str> {
        let content = |entry| match entry {
            &Entry { body: Body::Message(ref message, _), .. } => message.content.as_str(),
            Entry { body: Body::Memory(memory), .. } => memory.content.as_str(),
            _ => "",
        };
        self.entries.iter().map(content).collect()
    }

    #[track_caller]
    fn lines(&self) -> Vec<String> {
        let line = |(_, session, body): (_, &str, &Body)| {
            let session = if session.len() == "import-".len() + 16 { "made-up" } else { session };
            match body {
                Body::Message(it, _) => format!("{session} {} {}{}: {}", it.time, it.role, it.name, it.content),
                Body::Memory(it) => format!("{session} {} memory: {}", it.time, it.content),
                Body::Exported(_) => "exported".into(),
            }
        };
        self.sent().into_iter().map(|sent| line(sent).trim().to_owned()).collect()
    }
}
