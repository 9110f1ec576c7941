//! Takes one user's jobs to the LLM, one at a time.
//!
//! Each try is made afresh from what is stored, after every wait, so text that was forgotten is never sent again.
//! In a fleet, the daemon that has the user's lease does all of them.

use std::{
    pin::pin,
    sync::{Arc, LazyLock},
    time::Duration,
};

use prometheus::IntCounterVec;
use recalld_engine::{Engine, Job, Lease, Next, Outcome};
use tokio::time::{Instant, sleep, timeout};

use super::{Errand, Setback};
use crate::{
    llm::{Fault, Llm, estimate},
    telemetry::metrics::counter,
};

/// Names the lease on a user's jobs.
pub(super) const DUTY: &str = "llm";
/// At the cap, the count is read again this often, since a request under way may cost less than was set aside.
const RECOUNT: Duration = Duration::from_mins(10);

static REQUESTS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_llm_requests_total", "Requests to the LLM, by outcome.", &["job", "outcome"]));
static PROPOSALS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    counter("recalld_llm_proposals_total", "What became of the LLM's proposals.", &["job", "outcome"])
});
static GIVEN_UP: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("recalld_llm_given_up_total", "Jobs whose local result was left standing.", &["job"]));

impl Errand {
    /// Returns once the user has no task left, or another daemon sees to them. The lease runs for `term` at a time.
    pub(super) async fn refine(&self, llm: &Llm, term: Duration) -> Result<(), Setback> {
        let (lease, written) = (self.engine.lease(DUTY, Some(&self.owner)), Arc::clone(&self.written));
        let _watch = self.engine.watch(&self.owner, move || written.notify_one());
        // It looks again after giving the lease up, since a daemon that has just added a task may have found it held.
        while self.run(Engine::has_tasks).await? && self.hold(&lease, term).await? {
            let lost = async {
                sleep(term / 3).await;
                while self.hold(&lease, term).await.unwrap_or(true) {
                    sleep(term / 3).await;
                }
            };
            let outcome = tokio::select! { outcome = self.work_through(llm) => outcome, () = lost => Ok(()) };
            outcome.and(self.hold(&lease, Duration::ZERO).await)?;
        }
        Ok(())
    }

    async fn hold(&self, lease: &Lease, term: Duration) -> Result<bool, Setback> {
        let lease = lease.clone();
        self.run(move |_, _| lease.hold(term)).await
    }

    async fn work_through(&self, llm: &Llm) -> Result<(), Setback> {
        let (mut failing, mut retries, idle) = (None, 0, llm.idle);
        loop {
            let turn = llm.turns.acquire().await;
            let job: Arc<Job> = match self.run(move |engine, owner| engine.next_job(owner, idle)).await? {
                Next::Job(job) => job.into(),
                Next::Idle => return Ok(()),
                Next::Wait(wait) => {
                    drop(turn);
                    drop(timeout(wait, self.written.notified()).await);
                    continue;
                }
            };
            let mut cap = llm.is_capped.subscribe();
            if let Some(wait) = self.hold_up(llm).await? {
                drop((turn, job));
                drop(timeout(wait, cap.changed()).await);
                continue;
            }
            let outcome = self.try_once(llm, &job).await?;
            let name = job.work.name();
            REQUESTS.with_label_values(&[name, outcome.as_ref().copied().unwrap_or_else(Fault::name)]).inc();
            let Err(fault) = outcome else { continue };
            if let Fault::Status(_, Some(asked)) = fault {
                let mut until = llm.resting_until.lock();
                *until = until.max(Instant::now() + asked);
            }
            drop(turn);
            retries = if failing.replace(job.id()) == Some(job.id()) { retries + 1 } else { 0 };
            if let Some(pause) = fault.pause(retries) {
                tracing::info!(job = name, %fault, ?pause, "the LLM will be asked again");
                sleep(pause).await;
            } else {
                tracing::warn!(job = name, %fault, "a job for the LLM was given up");
                GIVEN_UP.with_label_values(&[name]).inc();
                self.run(move |engine, _| engine.give_up(&job, &fault.to_string())).await?;
            }
        }
    }

    /// How long the server's Retry-After, or a day whose tokens are spent, holds requests back.
    async fn hold_up(&self, llm: &Llm) -> Result<Option<Duration>, Setback> {
        let resting = llm.resting_until.lock().checked_duration_since(Instant::now());
        Ok(resting.or(self.spend(llm, 0).await?.map(|day_left| day_left.min(RECOUNT))))
    }

    /// Counts tokens against the cap. If it is reached, gives the rest of the day.
    async fn spend(&self, llm: &Llm, tokens: i64) -> Result<Option<Duration>, Setback> {
        let Some(cap) = llm.daily_tokens else { return Ok(None) };
        let (spent, seconds_left) = self.run(move |engine, _| engine.spend_tokens(tokens)).await?;
        let is_capped = spent >= cap.get();
        // What is only set aside may not be spent, and callers should go on waiting for that request.
        if tokens == 0 || !is_capped {
            llm.is_capped.send_if_modified(|was| std::mem::replace(was, is_capped) != is_capped);
        }
        Ok(is_capped.then_some(Duration::from_secs(seconds_left)))
    }

    /// Gives the outcome's label in the metrics.
    async fn try_once(&self, llm: &Llm, job: &Arc<Job>) -> Result<Result<&'static str, Fault>, Setback> {
        // Counted beforehand, so that a daemon that keeps being killed still stops at the cap.
        let set_aside = estimate(job).cast_signed();
        self.spend(llm, set_aside).await?;
        let mut asking = pin!(llm.ask(job));
        let (answer, spent) = loop {
            let job = Arc::clone(job);
            if !self.run(move |engine, _| engine.job_stands(&job)).await? {
                return Ok(Ok("overtaken"));
            }
            tokio::select! {
                biased;
                () = self.written.notified() => {}
                answered = &mut asking => break answered,
            }
        };
        self.spend(llm, i64::try_from(spent).unwrap_or(i64::MAX) - set_aside).await?;
        let (name, job) = (job.work.name(), Arc::clone(job));
        let answer = match answer {
            Ok(answer) => answer,
            Err(fault) => return Ok(Err(fault)),
        };
        Ok(match self.run(move |engine, _| engine.apply(&job, &answer)).await {
            Ok(Outcome::Applied { taken, dropped }) => {
                PROPOSALS.with_label_values(&[name, "taken"]).inc_by(taken as u64);
                PROPOSALS.with_label_values(&[name, "dropped"]).inc_by(dropped as u64);
                Ok("applied")
            }
            Ok(Outcome::Overtaken) => Ok("overtaken"),
            Ok(Outcome::Malformed) => Err(Fault::Malformed),
            Ok(Outcome::Unsound) => Err(Fault::Unsound),
            Err(Setback) => Err(Fault::Unapplied),
        })
    }
}
