//! `import`, which reads each file twice: once to learn whose it is and how it writes dates, and once to send it.

mod report;
mod sender;

use std::{io::Write, path::PathBuf};

use anyhow::{anyhow, bail, ensure};
use clap::Args;
use encoding_rs::Encoding;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::tz::TimeZone;
use recalld_core::settings::time_zone;
use report::Report;
use sender::Sender;

use super::{client::ClientFlags, terminal};
use crate::import::{Body, DateOrder, Entry, Field, Found, Options, Source, Survey, named_column};

#[derive(Args)]
pub(super) struct Import {
    /// Exports of ChatGPT, Claude.ai, mem0 or recalld, Claude Code transcripts, the MCP memory server's file,
    /// messages in JSON or JSON Lines, or CSV. `-` is stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read and check the files, and store nothing. It needs no daemon
    #[arg(long)]
    dry_run: bool,
    /// In a dry run, print each message and memory as a line of JSON
    #[arg(long, requires = "dry_run")]
    show: bool,
    /// Of a file that names several users, take only this one's records
    #[arg(long, value_name = "ID", group = "users")]
    only_user: Option<String>,
    /// Store each record under the user that the file names, and not under --user
    #[arg(long, group = "users")]
    each_user: bool,
    /// Store the records of all the users that a file names under --user
    #[arg(long, group = "users")]
    merge_users: bool,
    /// Whether 03/04/2026 is in April or in March, where the file does not show it
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The zone of times that have no offset, such as Asia/Shanghai or +08:00 [default: this machine's]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
    /// The encoding of a file that has no byte-order mark, such as gbk or windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// The CSV column that holds a field, as in content=Notes. With no header, the field is not read
    #[arg(long, value_name = "FIELD=HEADER", value_parser = named_column)]
    column: Vec<(Field, String)>,
    #[command(flatten)]
    client: ClientFlags,
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or("give a name such as gbk, windows-1252 or utf-16le")
}

impl Import {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let scope = self.client.scope()?;
        let options = Options {
            encoding: self.encoding,
            zone: time_zone(self.time_zone.as_deref().unwrap_or_default())?.unwrap_or_else(TimeZone::system),
            date_order: self.date_order,
            columns: self.column.clone(),
            project: scope.project,
            session: scope.session_id,
        };
        let client = (!self.dry_run).then(|| self.client.connect()).transpose()?;
        let mut sender = client.as_ref().map(|client| Sender::new(client, self.time_zone.clone().unwrap_or_default()));
        let mut report = Report::new(self.dry_run);
        let outcome = self.files.iter().try_for_each(|path| {
            let (source, survey) = match Source::open(path).and_then(|it| Ok((self.survey(&it, &options)?, it))) {
                Ok((survey, source)) => (source, survey),
                Err(error) => {
                    report.refuse_file(&error);
                    return Ok(());
                }
            };
            report.begin(&source.name, &survey);
            let options = Options { date_order: self.date_order.or(survey.date_order), ..options.clone() };
            let mut take = |found| match found {
                Found::Bad(at, problem) => {
                    report.bad(&at, &problem);
                    Ok(())
                }
                Found::Entry(entry) => match (self.owned(*entry, &scope.user_id, &survey, &mut report), &mut sender) {
                    (None, _) => Ok(()),
                    (Some(entry), Some(sender)) => sender.add(entry, &mut report),
                    (Some(entry), None) => report.rehearse(entry, self.show.then_some(&mut *out)),
                },
            };
            source.read(&options, &ProgressBar::hidden(), &mut take)?;
            sender.as_mut().map_or(Ok(()), |sender| sender.finish(&mut report))
        });
        report.write(out, self.client.json || self.show)?;
        // What is printed comes before the error that ends the command.
        out.flush()?;
        outcome.and_then(|()| report.verdict())
    }

    /// Refuses a file that could be stored only on a guess.
    fn survey(&self, source: &Source, options: &Options) -> anyhow::Result<Survey> {
        let (name, mut first_bad, mut has_wanted) = (&source.name, None, false);
        let progress = bar("checking", "{bytes}/{total_bytes}", 0);
        let survey = source.read(options, &progress, &mut |found| {
            match found {
                Found::Bad(at, problem) => drop(first_bad.get_or_insert_with(|| anyhow!("{at}: {problem}"))),
                Found::Entry(entry) => has_wanted |= self.only_user.as_ref() == Some(&entry.user),
            }
            Ok(())
        });
        progress.finish_and_clear();
        let survey = survey?;
        if survey.formats.is_empty() {
            return Err(first_bad.unwrap_or_else(|| anyhow!("{name} holds no records")));
        }
        if let Some((at, date)) = survey.ambiguous_date.as_ref().filter(|_| survey.date_order.is_none()) {
            bail!(
                "{at}: the date {date} is ambiguous, and the file does not show whether the day or the month comes \
                 first; give --date-order dmy or --date-order mdy"
            );
        }
        let users = survey.users.iter().map(|user| terminal::line(user)).collect::<Vec<_>>().join(", ");
        match &self.only_user {
            Some(user) if users.is_empty() => bail!("{name} names no users, so it has nothing of {user}"),
            Some(user) => ensure!(has_wanted, "{name} has nothing of the user {user}; its users include {users}"),
            None => ensure!(
                survey.users.len() < 2 || self.each_user || self.merge_users,
                "{name} holds the records of several users, among them {users}; give --only-user ID to take one's, \
                 --each-user to keep them apart, or --merge-users"
            ),
        }
        ensure!(
            !survey.formats.contains("recalld") || (options.project.is_empty() && options.session.is_empty()),
            "{name} is recalld's export, which has its own projects and sessions; leave out --project and --session"
        );
        Ok(survey)
    }

    /// `entry` with the user that it is to be stored under, unless it is to be left out.
    fn owned(&self, mut entry: Entry, user: &str, survey: &Survey, report: &mut Report) -> Option<Entry> {
        if entry.user.is_empty() && survey.users.len() == 1 {
            entry.user = survey.users.first()?.clone();
        }
        if entry.user.is_empty() && (self.each_user || self.only_user.is_some()) {
            report.bad(&entry.at, "names no user, so it is not known whose it is");
        } else if self.only_user.as_ref().is_some_and(|only| *only != entry.user) {
            let is_item = !matches!(&entry.body, Body::Exported(record) if !report::is_item(record));
            report.skip("it is another user's", is_item.into());
        } else {
            // Under a speaker's name, one user's facts do not replace another's.
            let speaker = match &mut entry.body {
                Body::Message(message, _) if message.role == "user" => Some(&mut message.name),
                Body::Memory(memory) => Some(&mut memory.speaker),
                _ => None,
            };
            if let Some(speaker) = speaker.filter(|it| it.is_empty() && self.merge_users && survey.users.len() > 1) {
                speaker.clone_from(&entry.user);
            }
            return Some(if self.each_user { entry } else { Entry { user: user.into(), ..entry } });
        }
        report.progress.inc(1);
        None
    }
}

/// It is drawn only where stderr is a terminal.
fn bar(verb: &str, counts: &str, length: u64) -> ProgressBar {
    let template = format!("{verb} {{wide_bar}} {counts}, {{eta}} left");
    ProgressBar::new(length).with_style(ProgressStyle::with_template(&template).expect("it is valid"))
}
