# Written by client-py/generate.py from proto/. Do not edit.

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from recalld import v1
from recalld._connection import AsyncConnection
from recalld._listing import AsyncListing
from recalld._requests import Statement, Turn
from recalld._stream import AsyncRecallStream


class AsyncCalls(AsyncConnection):
    async def ingest(
        self,
        messages: Iterable[Turn] | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        memories: Iterable[Statement] | None = None,
        dry_run: bool | None = None,
        time_zone: str | None = None,
        background: bool | None = None,
        timeout: float | None = None,
    ) -> v1.IngestResponse:
        """Stores turns and memories, and mines the user's turns for more. They are durable and searchable on return.

        Args:
            messages: At most 10,000, in the order they were said.
            memories: At most 10,000. They are stored word for word.
            dry_run: Says what would happen, with the reason for each sentence that would be passed over, and stores
                nothing.
            time_zone: An IANA name such as `Asia/Shanghai`, or an offset such as `+08:00`.
            background: Answers once the request is durable, and makes it searchable afterwards. GetPending waits for
                that.
        """
        return await self._call("Ingest", v1.IngestRequest, locals(), reads=False, gives=v1.IngestResponse)

    async def recall(
        self,
        query: str | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        limit: int | None = None,
        min_relevance: float | None = None,
        token_budget: int | None = None,
        asked_at: str | datetime | None = None,
        as_of: str | datetime | None = None,
        rerank: bool | None = None,
        filter: v1.Filter | Mapping[str, Any] | None = None,
        messages: Iterable[Turn] | None = None,
        explain: bool | None = None,
        include_archived: bool | None = None,
        time_zone: str | None = None,
        language: v1.Language.ValueType | str | None = None,
        exclude_ids: Iterable[str] | None = None,
        timeout: float | None = None,
    ) -> v1.RecallResponse:
        """Finds what bears on a query, and writes it as a block for a prompt.

        Args:
            query: At most 4,000,000 bytes. Of a long one, the start and the end are searched on.
            limit: The most hits to give. The default is 5, and the most 200.
            min_relevance: Hits below this relevance are left out. 0 turns the cut off. The default follows the user's
                memory strength.
            token_budget: Bounds `context`, and nothing else. The default is 1500.
            asked_at: The question's "now", for "last week" and for ages. The default is `as_of`, or now.
            as_of: Asks what was true at this past time. Nothing said later is given.
            rerank: Blends in a cross-encoder, which is downloaded on first use. It is better and much slower.
            messages: The latest turns. With no `query`, the last user turn is the query. Earlier turns fill out one
                like "what about that one?"; without them, the stored turns of the scope's session do.
            explain: Gives each hit's score parts, and the near misses. Such a recall does not count as a use.
            include_archived: Searches archived memories too.
            time_zone: An IANA name such as `Asia/Shanghai`, or an offset such as `+08:00`.
            language: The language of the context block's own words. The default is the query's.
            exclude_ids: Memories and messages that the prompt has already, by the daemon's ids. They are left out. At
                most 10,000.
        """
        return await self._call("Recall", v1.RecallRequest, locals(), reads=True, gives=v1.RecallResponse)

    async def get_context(
        self,
        query: str | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        token_budget: int | None = None,
        limit: int | None = None,
        asked_at: str | datetime | None = None,
        time_zone: str | None = None,
        language: v1.Language.ValueType | str | None = None,
        omit_recent_turns: bool | None = None,
        timeout: float | None = None,
    ) -> v1.GetContextResponse:
        """Gives all that a turn needs within one budget: recent turns, the board, instructions, the profile and recall.

        Args:
            query: What the user just said. The default is the session's last user turn.
            token_budget: Bounds `context`. The default is 3000.
            limit: The most recalled hits. The default is 5, and the most 200.
            asked_at: As in `RecallRequest`.
            time_zone: As in `RecallRequest`.
            language: As in `RecallRequest`.
            omit_recent_turns: Leaves the recent turns out, for an agent that sends its own history.
        """
        return await self._call("GetContext", v1.GetContextRequest, locals(), reads=True, gives=v1.GetContextResponse)

    def recall_stream(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        min_relevance: float | None = None,
        token_budget: int | None = None,
        known_ids: Iterable[str] | None = None,
        filter: v1.Filter | Mapping[str, Any] | None = None,
        time_zone: str | None = None,
        language: v1.Language.ValueType | str | None = None,
        timeout: float | None = None,
    ) -> AsyncRecallStream:
        """Takes text as it is written, and pushes each memory at the moment that it becomes relevant.

        Args:
            min_relevance: Hits below this relevance are not pushed. The default is higher than Recall's, since a push
                interrupts.
            token_budget: Bounds the sum of all pushes' `context_tokens`. The default is 1500.
            known_ids: The ids of hits that the prompt has already, as from a Recall. They are not pushed.
            time_zone: As in `RecallRequest`.
            language: The language of each context block's own words. The default is the text's.
        """
        return AsyncRecallStream(self, locals())

    async def check_reply(
        self,
        reply: str | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        timeout: float | None = None,
    ) -> v1.CheckReplyResponse:
        """Flags what a model's reply claims to remember, where nothing stored bears it out. It stores nothing.

        Args:
            reply: Required, and at most 4,000,000 bytes.
        """
        return await self._call("CheckReply", v1.CheckReplyRequest, locals(), reads=True, gives=v1.CheckReplyResponse)

    async def mask(
        self,
        texts: Iterable[str] | None = None,
        *,
        timeout: float | None = None,
    ) -> v1.MaskResponse:
        """Masks the credentials in texts, as Ingest would. It stores nothing.

        Args:
            texts: At most 10,000.
        """
        return await self._call("Mask", v1.MaskRequest, locals(), reads=True, gives=v1.MaskResponse)

    async def diagnose(
        self,
        query: str | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        timeout: float | None = None,
    ) -> v1.DiagnoseResponse:
        """Says why a recall gave what it did.

        Args:
            query: Optional.
        """
        return await self._call("Diagnose", v1.DiagnoseRequest, locals(), reads=True, gives=v1.DiagnoseResponse)

    async def update(
        self,
        id: str | None = None,
        content: str | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        update_mask: Iterable[str] | None = None,
        expected_revision: int | None = None,
        category: v1.Category.ValueType | str | None = None,
        importance: int | None = None,
        metadata: Mapping[str, str] | None = None,
        pinned: bool | None = None,
        status: v1.Status.ValueType | str | None = None,
        tier: v1.Tier.ValueType | str | None = None,
        section: v1.Section.ValueType | str | None = None,
        slot: v1.Slot | Mapping[str, Any] | None = None,
        expires_at: str | datetime | None = None,
        timeout: float | None = None,
    ) -> v1.UpdateResponse:
        """Edits, pins, archives or restores a memory. Its earlier states stay in History.

        Args:
            content: At most 16 KiB. The words that the memory came from become outdated. The new words belong to the
                scope's session, and forgetting that session takes them back.
            update_mask: The fields to write, empty ones too. The default is those that are not empty.
            expected_revision: If set, the call fails with ABORTED unless the memory is at this revision.
            importance: From 1 to 5.
            metadata: Replaces all of its labels.
            status: ACTIVE restores it, and ARCHIVED withdraws it or ticks off a to-do.
        """
        return await self._call("Update", v1.UpdateRequest, locals(), reads=False, gives=v1.UpdateResponse)

    async def confirm(
        self,
        id: str | None = None,
        yes: bool | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        timeout: float | None = None,
    ) -> v1.ConfirmResponse:
        """Passes on the user's answer to a `Question`.

        Args:
            id: `Question.id`.
            yes: Required. For a pending memory, yes makes it active and no archives it. For a possible conflict, yes
                keeps both memories and no supersedes the earlier.
        """
        return await self._call("Confirm", v1.ConfirmRequest, locals(), reads=False, gives=v1.ConfirmResponse)

    def review(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        filter: v1.Filter | Mapping[str, Any] | None = None,
        unconfirmed_days: int | None = None,
        timeout: float | None = None,
    ) -> AsyncListing[v1.ReviewItem, v1.ReviewResponse]:
        """Lists the memories that the user should look over: pending, in doubt, or long unconfirmed.

        Args:
            unconfirmed_days: A long-term memory is due this many days after it was last said or confirmed. The default
                is 90. A pinned one is never due.
        """
        return AsyncListing(self, "Review", v1.ReviewRequest, locals(), reads=True, items="items")

    async def answer_review(
        self,
        id: str | None = None,
        yes: bool | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        content: str | None = None,
        expected_revision: int | None = None,
        timeout: float | None = None,
    ) -> v1.AnswerReviewResponse:
        """Passes on the user's word on one of them: still true, no longer true, or true in other words.

        Args:
            id: The id of `ReviewItem.memory`. With no project in the scope, it may be in any project.
            yes: Yes makes it active, long-term and confirmed as of now, beside any later memory that put it in doubt.
                No has that later memory supersede it, and if there is none, archives it.
            content: What is true instead. It is reworded as by Update, and then taken as a yes.
            expected_revision: If set, the call fails with ABORTED unless the memory is at this revision.
        """
        return await self._call("AnswerReview", v1.AnswerReviewRequest, locals(), reads=False, gives=v1.AnswerReviewResponse)

    async def forget(
        self,
        ids: Iterable[str] | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        entire: v1.Entire.ValueType | str | None = None,
        dry_run: bool | None = None,
        message_ids: Iterable[str] | None = None,
        timeout: float | None = None,
    ) -> v1.ForgetResponse:
        """Erases for good.

        Args:
            ids: The daemon's ids of memories and messages, at most 10,000. With no project in the scope, of any
                project.
            entire: The scope must end at this very level.
            dry_run: Says what would be erased, and erases nothing.
            message_ids: The caller's ids of messages in the scope's session, at most 10,000.
        """
        return await self._call("Forget", v1.ForgetRequest, locals(), reads=False, gives=v1.ForgetResponse)

    async def end_session(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        timeout: float | None = None,
    ) -> v1.EndSessionResponse:
        """Archives a session's working memories.
        """
        return await self._call("EndSession", v1.EndSessionRequest, locals(), reads=False, gives=v1.EndSessionResponse)

    async def upkeep(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        dry_run: bool | None = None,
        timeout: float | None = None,
    ) -> v1.UpkeepResponse:
        """Does now what the daemon does daily: merges duplicates, archives what has aged out, and applies retention.

        Args:
            dry_run: Says what would change, and changes nothing.
        """
        return await self._call("Upkeep", v1.UpkeepRequest, locals(), reads=False, gives=v1.UpkeepResponse)

    async def refine(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        stored_turns: bool | None = None,
        profile: bool | None = None,
        wait_ms: int | None = None,
        timeout: float | None = None,
    ) -> v1.RefineResponse:
        """Starts a user's background work now, and can wait for it.

        Args:
            stored_turns: Also sends the stored turns of the scope's session, or if it names none, of its project. That
                is the only way that turns are sent which were stored without an LLM, or whose job was given up.
            profile: Also has the profile of the scope's project written now, and not when it is a week old.
            wait_ms: As in `GetPendingRequest`.
        """
        return await self._call("Refine", v1.RefineRequest, locals(), reads=False, gives=v1.RefineResponse)

    async def get_pending(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        wait_ms: int | None = None,
        timeout: float | None = None,
    ) -> v1.GetPendingResponse:
        """Reads what background work is left and what has failed, and can wait for the rest.

        Args:
            wait_ms: Waits so long for the work to be done, and then answers even if it is not. At most 600,000.
        """
        return await self._call("GetPending", v1.GetPendingRequest, locals(), reads=True, gives=v1.GetPendingResponse)

    async def get(
        self,
        id: str | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        timeout: float | None = None,
    ) -> v1.GetResponse:
        """Reads one memory or message.
        """
        return await self._call("Get", v1.GetRequest, locals(), reads=True, gives=v1.GetResponse)

    async def history(
        self,
        id: str | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        timeout: float | None = None,
    ) -> v1.HistoryResponse:
        """Reads a memory's earlier states, and the memories before and after it.
        """
        return await self._call("History", v1.HistoryRequest, locals(), reads=True, gives=v1.HistoryResponse)

    def list(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        filter: v1.Filter | Mapping[str, Any] | None = None,
        statuses: Iterable[v1.Status.ValueType | str] | None = None,
        containing: str | None = None,
        newest_first: bool | None = None,
        count: bool | None = None,
        pinned: bool | None = None,
        timeout: float | None = None,
    ) -> AsyncListing[v1.Memory, v1.ListResponse]:
        """Lists memories, in the order they were stored.

        Args:
            statuses: The default is ACTIVE.
            containing: Only those whose text has each of these words, or parts of words, in any case. At most 512
                bytes.
            newest_first: Reverses the order. What is stored after the first page is then on none.
            count: Fills in `total`, which takes a pass over all of the user's items.
            pinned: Only the pinned ones.
        """
        return AsyncListing(self, "List", v1.ListRequest, locals(), reads=True, items="memories")

    def list_messages(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        filter: v1.Filter | Mapping[str, Any] | None = None,
        containing: str | None = None,
        newest_first: bool | None = None,
        count: bool | None = None,
        timeout: float | None = None,
    ) -> AsyncListing[v1.Message, v1.ListMessagesResponse]:
        """Lists messages, in the order they were stored.

        Args:
            containing: As in `ListRequest`.
            newest_first: As in `ListRequest`.
            count: As in `ListRequest`.
        """
        return AsyncListing(self, "ListMessages", v1.ListMessagesRequest, locals(), reads=True, items="messages")

    def list_sessions(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        timeout: float | None = None,
    ) -> AsyncListing[v1.Summary, v1.ListSessionsResponse]:
        """Lists the sessions of a project, by id.
        """
        return AsyncListing(self, "ListSessions", v1.ListSessionsRequest, locals(), reads=True, items="sessions")

    def list_projects(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        timeout: float | None = None,
    ) -> AsyncListing[v1.Summary, v1.ListProjectsResponse]:
        """Lists a user's projects, by name.
        """
        return AsyncListing(self, "ListProjects", v1.ListProjectsRequest, locals(), reads=True, items="projects")

    def list_users(
        self,
        *,
        page_size: int | None = None,
        page_token: str | None = None,
        timeout: float | None = None,
    ) -> AsyncListing[str, v1.ListUsersResponse]:
        """Lists the users of whom anything is held, in a stable but meaningless order.
        """
        return AsyncListing(self, "ListUsers", v1.ListUsersRequest, locals(), reads=True, items="user_ids")

    async def get_board(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        timeout: float | None = None,
    ) -> v1.GetBoardResponse:
        """Reads a session's working memory.
        """
        return await self._call("GetBoard", v1.GetBoardRequest, locals(), reads=True, gives=v1.GetBoardResponse)

    async def get_profile(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        token_budget: int | None = None,
        timeout: float | None = None,
    ) -> v1.GetProfileResponse:
        """Reads the most important long-term memories. It is built on each call, so it is never stale.

        Args:
            token_budget: Bounds `text`. The default is 500.
        """
        return await self._call("GetProfile", v1.GetProfileRequest, locals(), reads=True, gives=v1.GetProfileResponse)

    async def get_overview(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        days: int | None = None,
        time_zone: str | None = None,
        timeout: float | None = None,
    ) -> v1.GetOverviewResponse:
        """Reads a user's growth and corrections by the day, and their recalls by the hour.

        Args:
            days: How many days to give, ending today. The default is 30, and the most 366.
            time_zone: An IANA name such as `Asia/Shanghai`, or an offset such as `+08:00`.
        """
        return await self._call("GetOverview", v1.GetOverviewRequest, locals(), reads=True, gives=v1.GetOverviewResponse)

    async def get_access(
        self,
        *,
        timeout: float | None = None,
    ) -> v1.GetAccessResponse:
        """Reads the tenant and the right of the caller's API key.
        """
        return await self._call("GetAccess", v1.GetAccessRequest, locals(), reads=True, gives=v1.GetAccessResponse)

    async def get_settings(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        timeout: float | None = None,
    ) -> v1.GetSettingsResponse:
        """Reads a user's settings.
        """
        return await self._call("GetSettings", v1.GetSettingsRequest, locals(), reads=True, gives=v1.GetSettingsResponse)

    async def update_settings(
        self,
        settings: v1.Settings | Mapping[str, Any] | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        update_mask: Iterable[str] | None = None,
        timeout: float | None = None,
    ) -> v1.UpdateSettingsResponse:
        """Changes a user's settings.

        Args:
            update_mask: The settings to write; an empty one goes back to its default. The default is those that are
                set.
        """
        return await self._call("UpdateSettings", v1.UpdateSettingsRequest, locals(), reads=False, gives=v1.UpdateSettingsResponse)

    def export(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        page_size: int | None = None,
        page_token: str | None = None,
        timeout: float | None = None,
    ) -> AsyncListing[v1.ExportRecord, v1.ExportResponse]:
        """Gives all that is held on a user, as it was at the first page.
        """
        return AsyncListing(self, "Export", v1.ExportRequest, locals(), reads=True, items="records")

    async def import_(
        self,
        records: Iterable[v1.ExportRecord | Mapping[str, Any]] | None = None,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        dry_run: bool | None = None,
        timeout: float | None = None,
    ) -> v1.ImportResponse:
        """Places the records of an export as they were. It never erases, and sending them again does nothing.

        Args:
            records: At most 10,000, in the order that Export gave them. A message keeps its links only to memories that
                are held.
            dry_run: Says what would happen, and stores nothing.
        """
        return await self._call("Import", v1.ImportRequest, locals(), reads=False, gives=v1.ImportResponse)
