//! The cache of query vectors.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use recalld_core::{
    id::TenantId,
    model::{Embedder, ModelError, ModelIdentity, Models, Side},
};
use recalld_engine::{Level, Target};
use tempfile::TempDir;

use crate::{user::User, world::*};

struct Counted(AtomicUsize);

impl Embedder for Counted {
    fn identity(&self) -> &ModelIdentity {
        MODELS.embedder.identity()
    }

    fn embed(&self, side: Side, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        self.0.fetch_add(1, Relaxed);
        MODELS.embedder.embed(side, texts)
    }
}

#[test]
fn a_query_is_embedded_once_for_a_tenant_until_a_forget_or_two_sweeps() {
    let counted = Arc::new(Counted(0.into()));
    let world = World::open(TempDir::new().unwrap(), Models { embedder: counted.clone(), ..MODELS.clone() }, 1 << 20);
    let [ana, bo, mut stranger] = ["ana", "bo", "ana"].map(|name| world.user(name));
    stranger.scope.owner.tenant = TenantId::new("other").unwrap();
    ana.say("I live in Lisbon.");
    let embeds = |user: &User| {
        counted.0.store(0, Relaxed);
        assert_eq!(user.ask("Where do I live?").is_empty(), user.scope != ana.scope);
        counted.0.load(Relaxed)
    };
    assert_eq!([&ana, &ana, &bo, &stranger].map(embeds), [1, 0, 0, 1]);

    bo.forget(Target::Entire(Level::User));
    assert_eq!([&ana, &stranger].map(embeds), [1, 0]);

    world.engine.sweep_queries();
    assert_eq!(embeds(&ana), 0);
    world.engine.sweep_queries();
    assert_eq!([&ana, &stranger].map(embeds), [0, 1]);
}

#[test]
fn a_forget_on_another_engine_drops_the_vectors_and_another_write_does_not() {
    let counted = Arc::new(Counted(0.into()));
    let models = Models { embedder: counted.clone(), ..MODELS.clone() };
    let world = World::open(TempDir::new().unwrap(), models, 1 << 20).shared();
    let (ana, other) = (world.ana(), world.cold_engine());
    let elsewhere = User { engine: &other, ..ana.clone() };
    let embeds = || {
        counted.0.store(0, Relaxed);
        ana.ask("Where do I live?");
        counted.0.load(Relaxed)
    };
    ana.say("I live in Lisbon.");
    assert_eq!(embeds(), 1);
    elsewhere.session("s2").say("Hello.");
    assert_eq!(embeds(), 0);
    elsewhere.session("s2").forget_session();
    assert_eq!(embeds(), 1);
}
