//! The engine's behaviour, in process, with the default model and a real store.

mod board;
mod cache;
mod confirmation;
mod forget;
mod forget_sources;
mod format;
mod ingest;
mod outdated_echoes;
mod ranking;
mod recall;
mod reconciliation;
mod reembedding;
mod reply;
mod restores;
mod retraction;
mod scale;
mod sequences;
mod settings;
mod several_facts;
mod stream;
mod transfer;
mod upkeep;
mod user;
mod windows;
mod world;
