//! Names the project that a folder belongs to, from git's files alone.
//!
//! Subfolders, worktrees and clones of one repository get one name. Unrelated ones never do, whatever they are called.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::on_demand::state_dir;

/// The project of a Claude Code session. The folder that it began in wins over `cwd`, which follows each `cd`.
pub(crate) fn of_session(cwd: &Path) -> Option<String> {
    let began_in = env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| !folder.is_empty());
    project(began_in.as_deref().map_or(cwd, Path::new))
}

/// `github.com/acme/shop` for a repository with that origin, and otherwise the folder's name with a hash of its path.
/// The home folder is no project, even if its dotfiles are in git.
pub(crate) fn project(folder: &Path) -> Option<String> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (folder, home) = (real(folder), dirs::home_dir().map(|home| real(&home)));
    let candidates = || folder.ancestors().take_while(|&it| Some(it) != home.as_deref() && it.parent().is_some());
    let git = candidates().find_map(common_dir);
    let root = match &git {
        Some(git) if git.ends_with(".git") => git.parent()?,
        Some(bare) => bare,
        None => candidates().next()?,
    };
    let hash = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
    let by_path = format!("{}-{}", root.file_name()?.to_string_lossy(), &hash[..8]);

    // A folder that was first seen without an origin keeps its name, and so its memories, when it gains one.
    let marks = state_dir().ok().map(|state| state.join("named-by-path"));
    let is_marked = marks.as_ref().is_some_and(|marks| marks.join(hash.as_str()).exists());
    let config = git.as_ref().filter(|_| !is_marked).and_then(|git| fs::read(git.join("config")).ok());
    config.and_then(|config| origin(&String::from_utf8_lossy(&config))).or_else(|| {
        if let Some(marks) = marks.filter(|_| !is_marked && root.exists()) {
            let _ = fs::create_dir_all(&marks).and_then(|()| fs::write(marks.join(hash.as_str()), ""));
        }
        Some(by_path)
    })
}

/// The git folder that all worktrees share, if `folder` is the top of one. See gitrepository-layout(5).
fn common_dir(folder: &Path) -> Option<PathBuf> {
    let mut git = folder.join(".git");
    if git.is_file() {
        git = folder.join(fs::read_to_string(git).ok()?.strip_prefix("gitdir:")?.trim());
    }
    if let Ok(common) = fs::read_to_string(git.join("commondir")) {
        git = git.join(common.trim());
    }
    git.canonicalize().ok()
}

/// The origin's host and path, the same over SSH and HTTPS, without credentials. An origin on this disk gives none.
fn origin(config: &str) -> Option<String> {
    let section = config.lines().map(str::trim).skip_while(|line| !line.starts_with(r#"[remote "origin"]"#)).skip(1);
    let mut entries = section.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    let url = entries.find(|(key, _)| key.trim().eq_ignore_ascii_case("url"))?.1.trim().trim_matches('"');
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        // A lone letter is a Windows drive.
        None => url.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?;
    let host = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(host, _port)| host);
    let path = path.split(['?', '#', ' ']).next()?.trim_matches('/').trim_end_matches(".git");
    (!host.is_empty()).then(|| format!("{host}/{path}").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(url: &str) -> Option<String> {
        origin(&format!("[remote \"fork\"]\n\turl = git@a.test:b\n[remote \"origin\"]\r\n\turl = {url}\r\n"))
    }

    #[test]
    fn every_spelling_of_an_origin_gives_one_name_without_credentials() {
        for url in [
            "https://example.com/acme/shop",
            "https://ana:token@example.com/Acme/shop.git/",
            "git@example.com:acme/shop.git",
            "ssh://git@example.com:2222/acme/shop.git",
        ] {
            assert_eq!(named(url).as_deref(), Some("example.com/acme/shop"), "{url}");
        }
    }

    #[test]
    fn an_origin_on_this_disk_gives_no_name() {
        for url in ["../shop", "/srv/a:b/shop.git", "file:///srv/shop", r"C:\\shop"] {
            assert_eq!(named(url), None, "{url}");
        }
    }
}
