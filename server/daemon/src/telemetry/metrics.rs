//! Prometheus metrics. Every label's values come from the code, never from a request.

use std::{sync::LazyLock, time::Duration};

use heck::{ToShoutySnakeCase, ToSnakeCase};
use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, TextEncoder, register_histogram_vec, register_int_counter_vec,
    register_int_gauge, register_int_gauge_vec,
};
use recalld_core::{item::Kind, memory::Action};
use recalld_engine::{Event, Ingested};
use tonic::{Code, Status};

use crate::calls::load::Load;

/// From a quarter of a millisecond to half a minute.
const SECONDS: [f64; 16] =
    [0.00025, 0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.128, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0];
const REGISTERED_ONCE: &str = "each metric has a valid name of its own";

/// A counter, which appears in `/metrics` once it has been used.
pub(crate) fn counter(name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
    register_int_counter_vec!(name, help, labels).expect(REGISTERED_ONCE)
}

pub(crate) fn histogram(name: &str, help: &str, labels: &[&str]) -> HistogramVec {
    register_histogram_vec!(name, help, labels, SECONDS.into()).expect(REGISTERED_ONCE)
}

static CALLS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_calls_total", "Calls, by their gRPC status.", &["call", "code"]));
static LATENCY: LazyLock<HistogramVec> = LazyLock::new(|| {
    histogram("recalld_call_duration_seconds", "The time to answer a call, queueing included.", &["call"])
});
static REFUSED: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_refused_total", "Requests that were turned away before any call.", &["code"]));
static RECALLS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_recalls_total", "Recalls, by whether they found anything.", &["outcome"]));
static STATEMENTS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_statements_total", "What became of ingested statements.", &["outcome"]));
static MESSAGES: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_messages_total", "What became of ingested messages.", &["outcome"]));
static CORRECTIONS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_corrections_total", "Users' corrections of what is remembered.", &["by"]));
static DEPTHS: LazyLock<IntGaugeVec> = LazyLock::new(|| {
    register_int_gauge_vec!("recalld_queue_depth", "What is under way or waiting.", &["queue"]).expect(REGISTERED_ONCE)
});
static STREAMS: LazyLock<IntGauge> = LazyLock::new(|| {
    register_int_gauge!("recalld_open_streams", "RecallStreams that are open.").expect(REGISTERED_ONCE)
});
static STREAM_EVENTS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_stream_events_total", "RecallStreams' pushes and withdrawals.", &["event"]));

static DAMAGE: LazyLock<IntGauge> = LazyLock::new(|| {
    let help = "Damaged records that reads have passed over since the start.";
    register_int_gauge!("recalld_damaged_records_read", help).expect(REGISTERED_ONCE)
});

/// Counts as an open stream while it is held.
pub(crate) struct OpenStream(());

impl Drop for OpenStream {
    fn drop(&mut self) {
        STREAMS.dec();
    }
}

/// How a user put the daemon right.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Correction {
    Update,
    Forget,
    /// A "no" to one of the daemon's questions.
    Answer,
    /// "Forget that…", said in a conversation.
    Chat,
}

fn code_name(code: Code) -> String {
    format!("{code:?}").to_shouty_snake_case()
}

pub(crate) fn called(call: &'static str, code: Code, elapsed: Duration) {
    CALLS.with_label_values(&[call, &code_name(code)]).inc();
    LATENCY.with_label_values(&[call]).observe(elapsed.as_secs_f64());
}

pub(crate) fn refused(status: &Status) {
    REFUSED.with_label_values(&[code_name(status.code())]).inc();
}

pub(crate) fn recalled(hits: usize) {
    for (outcome, happened) in [("empty", hits == 0), ("found", hits > 0)] {
        RECALLS.with_label_values(&[outcome]).inc_by(happened.into());
    }
}

pub(crate) fn stream_opened() -> OpenStream {
    STREAMS.inc();
    OpenStream(())
}

pub(crate) fn streamed(event: &Event) {
    STREAM_EVENTS.with_label_values(&[if matches!(event, Event::Push { .. }) { "push" } else { "withdrawal" }]).inc();
}

pub(crate) fn ingested(ingested: &Ingested) {
    let count = |kind, action| ingested.changes.iter().filter(|it| (it.kind, it.action) == (kind, action)).count();
    for (counter, outcome, count) in [
        (&STATEMENTS, "kept", count(Kind::Memory, Action::Added)),
        (&STATEMENTS, "skipped", count(Kind::Memory, Action::Skipped) + ingested.passed_over),
        (&STATEMENTS, "reinforced", count(Kind::Memory, Action::Reinforced)),
        (&STATEMENTS, "revised", count(Kind::Memory, Action::Revised)),
        (&STATEMENTS, "superseded", count(Kind::Memory, Action::Superseded)),
        (&MESSAGES, "kept", count(Kind::Message, Action::Added)),
        (&MESSAGES, "skipped", count(Kind::Message, Action::Skipped)),
    ] {
        counter.with_label_values(&[outcome]).inc_by(count as u64);
    }
    corrected(Correction::Chat, count(Kind::Memory, Action::Retracted));
}

pub(crate) fn corrected(by: Correction, count: usize) {
    CORRECTIONS.with_label_values(&[format!("{by:?}").to_snake_case()]).inc_by(count as u64);
}

pub(crate) fn queued(queue: &'static str, depth: usize) {
    DEPTHS.with_label_values(&[queue]).set(depth as i64);
}

/// Every metric, in Prometheus's text format.
pub(crate) fn render(load: &Load) -> Result<String, Status> {
    load.depths().into_iter().for_each(|(queue, depth)| queued(queue, depth));
    DAMAGE.set(recalld_store::damage_met() as i64);
    TextEncoder.encode_to_string(&prometheus::gather()).map_err(|error| Status::internal(error.to_string()))
}
