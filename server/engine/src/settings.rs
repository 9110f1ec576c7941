//! Reads and changes a user's settings.

use recalld_core::{
    id::Owner,
    settings::{self, Settings},
};

use crate::{Engine, cache::Mode, error::Result};

impl Engine {
    /// The user's settings.
    pub fn settings(&self, owner: &Owner) -> Result<Settings> {
        self.read(owner, |held| Ok(held.account.settings.clone()))
    }

    /// Changes the user's settings, and gives them as they then stand. `change` may be called more than once.
    pub fn update_settings(&self, owner: &Owner, mut change: impl FnMut(&mut Settings)) -> Result<Settings> {
        self.write(owner, Mode::Commit, |draft| {
            let mut changed = draft.held.account.settings.clone();
            change(&mut changed);
            settings::time_zone(&changed.time_zone).map_err(|invalid| invalid.within("settings"))?;
            draft.edit_account().settings = changed.clone();
            Ok(changed)
        })
    }
}
