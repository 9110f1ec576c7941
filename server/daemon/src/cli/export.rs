//! `export`, which follows Export to its last page.

use std::{
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::{Args, ValueEnum};
use recalld_core::limits;
use tempfile::NamedTempFile;

use super::{client::ClientFlags, markdown, terminal};
use crate::proto::{ExportRequest, export_record::Record};

#[derive(Args)]
pub(super) struct Export {
    /// The file to write. Only you can read it, and it appears only once it is whole [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// [default: markdown for a file that ends in .md, and otherwise jsonl]
    #[arg(long)]
    format: Option<Format>,
    /// Leave out the hashes that keep a replay from bringing back what was forgotten
    #[arg(long)]
    no_digests: bool,
    #[command(flatten)]
    client: ClientFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Imports back without loss
    Jsonl,
    /// For reading
    #[value(alias = "md")]
    Markdown,
}

impl Export {
    pub fn run(self, out: &mut impl Write) -> anyhow::Result<()> {
        let Some(path) = self.output.as_ref().filter(|path| *path != "-") else { return self.write(out) };
        let unwritable = || format!("cannot write {}", path.display());
        let is_plain = path.symlink_metadata().map_or(true, |existing| existing.is_file());
        ensure!(is_plain, "{} is no plain file; leave out --output, and redirect stdout", path.display());
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let mut draft = BufWriter::new(NamedTempFile::new_in(folder).with_context(unwritable)?);
        self.write(&mut draft)?;
        let draft = draft.into_inner().map_err(|error| error.into_error()).with_context(unwritable)?;
        draft.as_file().sync_all().with_context(unwritable)?;
        draft.persist(path).map(drop).with_context(unwritable)
    }

    fn write(&self, out: &mut impl Write) -> anyhow::Result<()> {
        let is_md =
            self.output.as_ref().and_then(|path| path.extension()).is_some_and(|it| it.eq_ignore_ascii_case("md"));
        let format = self.format.unwrap_or(if is_md { Format::Markdown } else { Format::Jsonl });
        let (client, page_size) = (self.client.connect()?, limits::PAGE.max as u32);
        let (mut next, mut gathered, mut items) = (Some(String::new()), Vec::new(), 0);
        while let Some(page_token) = next {
            let page = client
                .call(async |daemon, scope| daemon.export(ExportRequest { scope, page_size, page_token }).await)?;
            for mut line in page.records {
                match &mut line.record {
                    Some(Record::Header(header)) if self.no_digests => header.digests_omitted = true,
                    Some(Record::Header(header)) if header.digests_omitted && format == Format::Jsonl => {
                        terminal::note(
                            "this API key may only read, so the export lacks the digests that keep what was forgotten \
                         from being replayed",
                        )
                    }
                    Some(Record::Account(account)) if self.no_digests => account.digest_keys.clear(),
                    Some(Record::Digests(_)) if self.no_digests => continue,
                    Some(Record::Memory(_) | Record::Message(_)) => items += 1,
                    _ => {}
                }
                match format {
                    Format::Jsonl => terminal::json(out, &line)?,
                    Format::Markdown => gathered.extend(line.record),
                }
            }
            next = Some(page.next_page_token).filter(|token| !token.is_empty());
        }
        if items == 0 {
            terminal::note(format_args!("user {} has no memories or messages", client.scope.user_id));
        }
        Ok(if format == Format::Markdown { markdown::write(out, &gathered) } else { Ok(()) }?)
    }
}
