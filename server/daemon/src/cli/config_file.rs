//! The TOML file of `--config`. Its values become the flags' defaults, so a flag or a variable wins over them.

use std::{
    any::TypeId,
    convert::identity,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{ArgMatches, Command, parser::ValueSource};

/// Parses the process's arguments, with the file that they name.
pub(super) fn matches(mut program: Command) -> anyhow::Result<ArgMatches> {
    let matches = program.clone().get_matches();
    let Ok(Some(path)) = innermost(&matches).try_get_one::<PathBuf>("config") else { return unambiguous(matches) };
    let serve = program.find_subcommand("serve").expect("the program can serve");
    for (flag, value) in read(path, serve).with_context(|| format!("cannot read {}", path.display()))? {
        program = with_default(program, &flag, &value);
    }
    unambiguous(program.get_matches())
}

fn innermost(matches: &ArgMatches) -> &ArgMatches {
    matches.subcommand().map_or(matches, |(_, inner)| innermost(inner))
}

/// A database wins over a folder, which one who has typed only the folder does not expect, and `restore` would destroy it.
fn unambiguous(matches: ArgMatches) -> anyhow::Result<ArgMatches> {
    let given = innermost(&matches);
    let is_typed = |id| {
        given.try_contains_id(id).is_ok_and(identity).then(|| given.value_source(id) == Some(ValueSource::CommandLine))
    };
    ensure!(
        (is_typed("data_dir"), is_typed("store")) != (Some(true), Some(false)),
        "--data-dir names a folder, but RECALLD_STORE or the --config file names a database; unset that to use the \
         folder, or leave out --data-dir to use the database"
    );
    Ok(matches)
}

fn read(path: &Path, serve: &Command) -> anyhow::Result<Vec<(String, OsString)>> {
    let flags = || serve.get_arguments().filter(|flag| flag.get_id() != "config");
    let entry = |(key, value): (String, toml::Value)| {
        let Some(flag) = flags().find(|flag| flag.get_id() == key.replace('-', "_").as_str()) else {
            let known: Vec<_> = flags().map(|flag| format!("`{}`", flag.get_id())).collect();
            bail!("`{key}` is no option; expected one of {}", known.join(", "));
        };
        let value = match value {
            // Relative to the file, so that the daemon finds the same memories from any working directory.
            toml::Value::String(text) if flag.get_value_parser().type_id() == TypeId::of::<PathBuf>() => {
                path.with_file_name("").join(text).into()
            }
            toml::Value::String(text) => text.into(),
            toml::Value::Array(_) | toml::Value::Table(_) => bail!("`{key}` takes one text, number or boolean"),
            other => other.to_string().into(),
        };
        Ok((flag.get_id().to_string(), value))
    };
    let text = fs::read_to_string(path)?;
    // The parser's own message quotes the line, which may have a password.
    let located = |error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        anyhow!("line {}: {}", before.filter(|byte| *byte == b'\n').count() + 1, error.message())
    };
    text.parse::<toml::Table>().map_err(located)?.into_iter().map(entry).collect()
}

/// Sets the default of `flag` in each command that has both it and `--config`.
fn with_default(command: Command, flag: &str, value: &OsString) -> Command {
    let has = |id: &str| command.get_arguments().any(|arg| arg.get_id() == id);
    if has("config") && has(flag) {
        return command.mut_arg(flag, |arg| arg.default_value(value));
    }
    command.mut_subcommands(|inner| with_default(inner, flag, value))
}
