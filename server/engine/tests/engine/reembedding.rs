//! Filling a store under another model.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use recalld_core::{
    item::Item,
    message::Role,
    model::{Embedder, ModelError, ModelIdentity, Models, Side},
};
use recalld_engine::{Engine, NewMessage, Progress, SystemClock};
use recalld_store::{DataDir, Purpose};
use tempfile::TempDir;

use crate::{user::*, world::*};

/// Gives every text one vector, and fails once it has had its fill.
struct Flat {
    identity: ModelIdentity,
    calls_left: AtomicUsize,
}

impl Embedder for Flat {
    fn identity(&self) -> &ModelIdentity {
        &self.identity
    }

    fn embed(&self, _: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        self.calls_left
            .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1))
            .map_err(|_| ModelError("cut".into()))?;
        Ok(vec![vec![384f32.sqrt().recip(); 384]; texts.len()])
    }
}

fn flat(calls: usize) -> Models {
    let identity = ModelIdentity { name: "flat".into(), fingerprint: "flat".into(), dimensions: 384 };
    Models { embedder: Arc::new(Flat { identity, calls_left: calls.into() }), ..MODELS.clone() }
}

#[test]
fn it_goes_on_where_it_stopped_and_leaves_no_old_vector_and_nothing_else_changed() {
    let (old, folder) = (World::new(), TempDir::new().unwrap());
    old.ana().send(vec![NewMessage { role: Role::Tool, ..said("Done.") }; 300]);
    old.ana().say("I'm allergic to peanuts. I live in Graz.");
    old.user("bo").set(|settings| settings.max_memories = 5);

    let dir = DataDir::lock(folder.path()).unwrap();
    let run = |models: Models| {
        let store = dir.successor(Purpose::Reembedding).open(models.embedder.identity(), old.engine.secret()).unwrap();
        let (new, mut last) = (Engine::new(Arc::new(store), models, FITTED.clone(), Arc::new(SystemClock), 0), None);
        new.reembed(old.store(), |progress| last = Some(progress)).map(|()| (new, last.unwrap()))
    };
    assert!(run(flat(1)).is_err());
    let (new, Progress { done, resumed, total }) = run(flat(1)).unwrap();
    assert!((256..total).contains(&resumed) && done == total, "{resumed}, {done} and {total}");

    let items = |user: User| -> Vec<Item> {
        let memories = user.memories(&ANY_STATUS).into_iter().map(|memory| Item::Memory(memory.into()));
        memories.chain(user.messages().iter().map(|message| Item::clone(message))).collect()
    };
    let (before, after) = (items(old.ana()), items(User { engine: &new, ..old.ana() }));
    assert_eq!((before.len(), after.len()), (303, 303));
    for (before, after) in before.iter().zip(&after) {
        assert_eq!((before.id(), before.content()), (after.id(), after.content()));
        assert!(before.passages().iter().map(|it| &it.states).eq(after.passages().iter().map(|it| &it.states)));
        assert!(after.passages().iter().all(|passage| passage.vector.components().all(|component| component == 127)));
    }
    assert_eq!(new.settings(&old.user("bo").scope.owner).unwrap().max_memories, 5);
}
