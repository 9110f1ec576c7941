//! The tools. Their doc comments, and those of their arguments, are what the model reads.

use rmcp::{
    ServerHandler,
    handler::server::wrapper::Parameters,
    model::{Implementation, ServerCapabilities, ServerConfig},
    schemars::{self, JsonSchema},
    tool, tool_handler, tool_router,
};
use serde::Deserialize;

use super::{link::Link, wording};
use crate::proto::{
    AnswerReviewRequest, ConfirmRequest, ForgetRequest, IngestRequest, ListRequest, NewMemory, RecallRequest,
    ReviewRequest, UpdateRequest,
};

const MOST_HITS: u32 = 50;
const TOKENS_PER_HIT: u32 = 300;
const PAGE: u32 = 50;
/// As many as a person will answer at one time.
const QUESTIONS: u32 = 10;

/// A text for the model, as a result or as a tool error.
type Answer = Result<String, String>;

pub(super) struct Tools(pub Link);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    /// A question or a topic, in plain words. It may name a time, such as "last week".
    query: String,
    /// The most results. The default is 5.
    #[schemars(range(min = 1, max = MOST_HITS))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// From the end of the last page, to get the next.
    page_token: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remember {
    /// One statement that makes sense alone, as the user would say it: "I'm allergic to peanuts."
    content: String,
    /// True if it is about the user and holds in all of their projects, such as their name or the language that they
    /// want answers in. Otherwise it stays in the current project, if there is one.
    #[serde(default)]
    everywhere: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Update {
    /// The memory's id, as shown in square brackets.
    id: String,
    /// The whole new statement.
    content: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Confirm {
    /// The id that came with the question.
    id: String,
    /// The user's answer.
    yes: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnswerReview {
    /// The id that came with the question.
    id: String,
    /// The user's answer. Leave it out if you give `content`.
    yes: Option<bool>,
    /// The whole new statement, if the user says that something else is true.
    content: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Forget {
    /// The ids of memories or messages, as shown in square brackets.
    #[schemars(length(min = 1))]
    ids: Vec<String>,
}

/// Models often copy an id with its brackets.
fn bare(id: &str) -> String {
    id.trim().trim_matches(['[', ']']).into()
}

fn given(argument: &str, text: String) -> Answer {
    if text.trim().is_empty() { Err(format!("{argument}: is empty; give it some words")) } else { Ok(text) }
}

#[tool_router]
impl Tools {
    /// Search what the user said and decided in earlier conversations, by meaning and by keyword.
    /// Each result has an [id] and a date. Outdated ones are marked, with what replaced them.
    #[tool(title = "Recall", annotations(read_only_hint = true, open_world_hint = false))]
    async fn recall(&self, Parameters(Recall { query, limit }): Parameters<Recall>) -> Answer {
        if limit.is_some_and(|limit| !(1..=MOST_HITS).contains(&limit)) {
            return Err(format!("limit: must be from 1 to {MOST_HITS}; use `list` to read everything"));
        }
        let request = RecallRequest {
            query: given("query", query)?,
            limit: limit.unwrap_or_default(),
            token_budget: limit.map(|limit| limit.max(5) * TOKENS_PER_HIT),
            ..Default::default()
        };
        self.0.recall(request).await.map(wording::recalled)
    }

    /// List the memories that hold now, oldest first, a page at a time.
    /// Use it when the user asks what you know about them. For any one topic, use `recall`.
    #[tool(title = "List memories", annotations(read_only_hint = true, open_world_hint = false))]
    async fn list(&self, Parameters(List { page_token }): Parameters<List>) -> Answer {
        let request = ListRequest { page_size: PAGE, page_token: page_token.unwrap_or_default(), ..Default::default() };
        Ok(wording::listed(&self.0.list(request).await?))
    }

    /// Store one lasting fact, preference, constraint or decision for later conversations.
    /// There is no need to look first: a repeat is merged, and a fact that this one outdates is kept as history.
    #[tool(
        title = "Remember",
        annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true, open_world_hint = false)
    )]
    async fn remember(&self, Parameters(Remember { content, everywhere }): Parameters<Remember>) -> Answer {
        let memories = vec![NewMemory { content: given("content", content)?, ..Default::default() }];
        let link = if everywhere { &self.0.with_no_project() } else { &self.0 };
        Ok(wording::remembered(&link.ingest(IngestRequest { memories, ..Default::default() }).await?))
    }

    /// Correct a memory that is wrong, by replacing its words. For a fact that has changed, use `remember`.
    #[tool(
        title = "Correct a memory",
        annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true, open_world_hint = false)
    )]
    async fn update(&self, Parameters(Update { id, content }): Parameters<Update>) -> Answer {
        let request = UpdateRequest { id: bare(&id), content: given("content", content)?, ..Default::default() };
        Ok(format!("updated: {}", wording::memory(&self.0.update(request).await?.memory.unwrap_or_default())))
    }

    /// Pass on the user's answer to a yes-or-no question that `remember` gave you. Never guess it.
    #[tool(
        title = "Answer a question",
        annotations(read_only_hint = false, destructive_hint = false, idempotent_hint = true, open_world_hint = false)
    )]
    async fn confirm(&self, Parameters(Confirm { id, yes }): Parameters<Confirm>) -> Answer {
        let request = ConfirmRequest { id: bare(&id), yes: Some(yes), ..Default::default() };
        Ok(wording::changes(&self.0.confirm(request).await?.changes))
    }

    /// Get questions on the memories that are pending, in doubt or long unconfirmed.
    /// Use it when the user wants to check or tidy what you remember.
    #[tool(title = "Review memories", annotations(read_only_hint = true, open_world_hint = false))]
    async fn review(&self, Parameters(List { page_token }): Parameters<List>) -> Answer {
        let page_token = page_token.unwrap_or_default();
        Ok(wording::due(
            &self.0.review(ReviewRequest { page_size: QUESTIONS, page_token, ..Default::default() }).await?,
        ))
    }

    /// Pass on the user's answer to a question that `review` gave you. Never guess it.
    #[tool(
        title = "Answer a review",
        annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true, open_world_hint = false)
    )]
    async fn answer_review(&self, Parameters(AnswerReview { id, yes, content }): Parameters<AnswerReview>) -> Answer {
        let request =
            AnswerReviewRequest { id: bare(&id), yes, content: content.unwrap_or_default(), ..Default::default() };
        Ok(wording::changes(&self.0.answer_review(request).await?.changes))
    }

    /// Erase memories or messages for good, with the sentences that they came from. It cannot be undone, so use it
    /// only when the user asks. If any id is unknown, nothing is erased.
    #[tool(
        title = "Forget",
        annotations(read_only_hint = false, destructive_hint = true, idempotent_hint = true, open_world_hint = false)
    )]
    async fn forget(&self, Parameters(Forget { ids }): Parameters<Forget>) -> Answer {
        if ids.is_empty() {
            return Err("ids: is empty; find what to erase with `recall` or `list`".into());
        }
        let request = ForgetRequest { ids: ids.iter().map(|id| bare(id)).collect(), ..Default::default() };
        Ok(wording::forgotten(&self.0.forget(request).await?))
    }
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("recalld", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("instructions.txt"))
    }
}
