//! The engine's behaviour, in process, with the default model and a real store.

mod board;
mod cache;
mod confirmation;
mod forget;
mod forget_sources;
mod format;
mod ingest;
mod ranking;
mod recall;
mod reconciliation;
mod retraction;
mod scale;
mod sequences;
mod settings;
mod upkeep;
mod user;
mod world;
