//! A JSON file that belongs to another program. It is edited in place, so that every other byte stays as it was.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use serde_json::{
    Value,
    ser::{PrettyFormatter, Serializer},
    value::RawValue,
};

const BOM: char = '\u{FEFF}';
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub(super) struct Document {
    path: PathBuf,
    before: String,
    text: String,
}

impl Document {
    /// A missing or blank file is an empty object.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes?,
        };
        let before = String::from_utf8(bytes).ok().context("it is not in UTF-8; save it as that")?;
        let is_blank = before.trim_start_matches(BOM).trim().is_empty();
        let text = if is_blank { format!("{}{{}}\n", before.trim_end()) } else { before.clone() };
        let document = Self { path: path.into(), before, text };
        ensure!(document.root()?.starts_with('{'), "it is not a JSON object");
        Ok(document)
    }

    fn root(&self) -> anyhow::Result<&str> {
        let root: &RawValue =
            serde_json::from_str(self.text.trim_start_matches(BOM)).context("it is not valid JSON")?;
        Ok(root.get())
    }

    /// Where the value at `path` is written. Each step is a key, or a position in a list.
    fn find(&self, path: &[&str]) -> Option<Range<usize>> {
        let found = path.iter().try_fold(self.root().ok()?, |json, &step| {
            let inner = match step.parse::<usize>() {
                Ok(n) => serde_json::from_str::<Vec<&RawValue>>(json).ok()?.get(n).copied(),
                Err(_) => serde_json::from_str::<HashMap<String, &RawValue>>(json).ok()?.remove(step),
            };
            inner.map(RawValue::get)
        })?;
        let start = found.as_ptr().addr() - self.text.as_ptr().addr();
        Some(start..start + found.len())
    }

    /// Null if there is none.
    pub fn get(&self, path: &[&str]) -> Value {
        self.find(path).and_then(|span| serde_json::from_str(&self.text[span]).ok()).unwrap_or_default()
    }

    /// Writes `value` at `path`, making what leads to it. A position past a list's end appends to it.
    pub fn set(&mut self, path: &[&str], value: &Value) -> anyhow::Result<()> {
        if let Some(span) = self.find(path) {
            if self.get(path) != *value {
                self.text.replace_range(span, &self.written(value, path.len())?);
            }
            return Ok(());
        }
        let (step, parent) = path.split_last().expect("the root is always found");
        let is_list = step.parse::<usize>().is_ok();
        if self.find(parent).is_none_or(|span| &self.text[span] == "null") {
            self.set(parent, &if is_list { Value::Array(Vec::new()) } else { Value::Object(Default::default()) })?;
        }
        let span = self.find(parent).expect("it was just made");
        let (open, kind) = if is_list { ('[', "a list") } else { ('{', "an object") };
        if !self.text[span.clone()].starts_with(open) {
            bail!("`{}` is not {kind}", parent.join("."));
        }
        let key = if is_list { String::new() } else { format!("{}: ", Value::from(*step)) };
        let entry = format!("{}{key}{}", self.new_line(path.len()), self.written(value, path.len())?);
        let (end, closing) = (self.text[..span.end - 1].trim_end().len(), span.end - 1);
        if end == span.start + 1 {
            self.text.replace_range(end..closing, &(entry + &self.new_line(parent.len())));
        } else {
            self.text.insert_str(end, &format!(",{entry}"));
        }
        Ok(())
    }

    fn indent(&self) -> &str {
        let mut indents = self.text.lines().filter_map(|line| Some(&line[..line.find(|c| c != ' ' && c != '\t')?]));
        indents.find(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    fn new_line(&self, depth: usize) -> String {
        format!("{}{}", if self.text.contains("\r\n") { "\r\n" } else { "\n" }, self.indent().repeat(depth))
    }

    fn written(&self, value: &Value, depth: usize) -> anyhow::Result<String> {
        let mut json = Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(self.indent().as_bytes()));
        value.serialize(&mut json)?;
        Ok(String::from_utf8(json.into_inner())?.replace('\n', &self.new_line(depth)))
    }

    /// Replaces the file whole or not at all, and says whether there was anything to write. A link stays a link.
    pub fn save(&self) -> anyhow::Result<bool> {
        if self.text == self.before {
            return Ok(false);
        }
        let followed = |link: &PathBuf| Some(link.with_file_name("").join(link.read_link().ok()?));
        let path = std::iter::successors(Some(self.path.clone()), followed).take(MOST_LINKS).last();
        let path = path.expect("it starts with one");
        let permissions = path.metadata().ok().map(|file| file.permissions());
        ensure!(!permissions.as_ref().is_some_and(fs::Permissions::readonly), "it is read-only");
        let folder = path.with_file_name("");
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(self.text.as_bytes())?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        file.as_file().sync_all()?;
        let is_as_read = fs::read(&path).unwrap_or_default() == self.before.as_bytes();
        ensure!(is_as_read, "another program changed it meanwhile; run this again");
        file.persist(path)?;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn any_value(random: &mut fastrand::Rng, depth: usize) -> Value {
        let texts = ["a", "}", "\"]", "中\n", " "];
        match random.usize(if depth == 0 { 2 } else { 0 }..5) {
            0 => (0..random.usize(..3)).map(|_| any_value(random, depth - 1)).collect(),
            1 => Value::from_iter((0..random.usize(..4)).map(|n| (texts[n], any_value(random, depth - 1)))),
            2 => texts[random.usize(..texts.len())].into(),
            3 => random.i64(..).into(),
            _ => Value::Null,
        }
    }

    #[test]
    fn setting_a_new_key_adds_it_and_changes_nothing_else() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut whole = json!({"a": any_value(&mut random, 3), "servers": {"b": any_value(&mut random, 3)}});
            let before = if random.bool() { format!("{whole:#}") } else { whole.to_string() };
            let mut document = Document { path: PathBuf::new(), text: before.clone(), before };
            let value = any_value(&mut random, 2);
            document.set(&["servers", "new", "0"], &value).unwrap();
            whole["servers"]["new"] = json!([value]);
            assert_eq!(document.get(&[]), whole);
            let mut after = document.text.chars();
            assert!(document.before.chars().all(|c| after.any(|other| other == c)));
        }
    }
}
