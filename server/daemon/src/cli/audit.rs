//! `doctor --data-dir` and `doctor --store`: the check of a whole store.

use std::{io::Write, path::Path};

use anyhow::{bail, ensure};
use recalld_engine::decodes;
use recalld_store::{Audit, Harm, OpenError};
use serde_json::{Value, json};

use super::{
    lines::count,
    terminal::{self, line},
};
use crate::storage::StoreUrl;

pub(super) fn of_folder(out: &mut impl Write, dir: &Path, drop_damaged: bool, json: bool) -> anyhow::Result<()> {
    let audit = match if drop_damaged { Audit::drop_damaged(dir, &decodes) } else { Audit::check(dir, &decodes) } {
        Err(OpenError::InUse { path }) => {
            bail!("{} is in use; stop its daemon, or leave out --data-dir to ask it about one user", path.display())
        }
        audit => audit?,
    };
    report(out, &audit, drop_damaged, json)
}

pub(super) fn of_database(out: &mut impl Write, url: &StoreUrl, drop_damaged: bool, json: bool) -> anyhow::Result<()> {
    let (_, store) = url.existing_store()?;
    report(out, &store.audit(&decodes, drop_damaged)?, drop_damaged, json)
}

fn report(out: &mut impl Write, audit: &Audit, drop_damaged: bool, json: bool) -> anyhow::Result<()> {
    if json {
        terminal::json(out, &as_json(audit, drop_damaged))?;
    } else {
        describe(out, audit, drop_damaged)?;
    }
    out.flush()?;
    ensure!(
        audit.is_sound() || drop_damaged,
        "the store is damaged, and the rest of it is still served; restore a backup, or erase what is damaged with \
         --drop-damaged"
    );
    Ok(())
}

fn describe(out: &mut impl Write, audit: &Audit, dropped: bool) -> std::io::Result<()> {
    let records = count(audit.records as u32, "sound record", "sound records");
    writeln!(out, "{records} of {}", count(audit.users as u32, "user", "users"))?;
    for Harm { owner, damaged, lost, .. } in &audit.harmed {
        let who = owner.as_ref().map_or("a user whose id is unknown".into(), |owner| {
            format!("user {} of tenant {}", line(owner.user.as_str()), line(owner.tenant.as_str()))
        });
        writeln!(out, "- {who}: {} damaged, {lost} missing", damaged.len())?;
    }
    for (found, one, many) in [
        (audit.damaged_ids, "damaged user id", "damaged user ids"),
        (audit.unreadable_pages, "unreadable part of sled's file", "unreadable parts of sled's file"),
    ] {
        if found > 0 {
            writeln!(out, "- {}", count(found as u32, one, many))?;
        }
    }
    for folder in &audit.set_aside {
        writeln!(out, "- unreadable pages, set aside in {}", folder.display())?;
    }
    match (audit.is_sound(), dropped) {
        (true, _) => writeln!(out, "Nothing is damaged."),
        (false, true) => writeln!(out, "These are now erased, and the store is sound."),
        (false, false) => Ok(()),
    }
}

fn as_json(audit: &Audit, dropped: bool) -> Value {
    let harmed = audit.harmed.iter().map(|Harm { owner, damaged, lost, .. }| {
        let (tenant, user) = owner.as_ref().map(|owner| (owner.tenant.as_str(), owner.user.as_str())).unzip();
        json!({"tenant": tenant, "user_id": user, "damaged_records": damaged.len(), "missing_records": lost})
    });
    json!({
        "users": audit.users,
        "sound_records": audit.records,
        "damaged_users": Vec::from_iter(harmed),
        "damaged_ids": audit.damaged_ids,
        "unreadable_parts": audit.unreadable_pages,
        "set_aside": Vec::from_iter(audit.set_aside.iter().map(|folder| folder.to_string_lossy())),
        "dropped": dropped,
    })
}
