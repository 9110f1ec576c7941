//! Finds where the shortlist's documents are likely to be, in a sight that is too large to give each a rough score.
//!
//! Meaning, words and dates each nominate some thousands. Three cuts follow, each on more of an item's bytes: its row,
//! then its entry, then its vectors. The finalists bring the turns beside them.

use std::ops::Range;

use recalld_core::item::Kind;

use super::{shortlist::length, sight::Run, survey::Survey, tally::Tally};
use crate::{
    holdings::{Entry, Hand},
    index::{Doc, Row, RowId, best},
};

/// The counts below are for a user of so many rows, and grow with this power of the rows.
const USUAL_ROWS: f32 = 200_000.0;
const GROWTH: f32 = 0.2;
/// The nominees: rows by meaning, and documents by date.
const NEAR_TURNS: usize = 2000;
const NEAR_MEMORIES: usize = 500;
const DATED: usize = 6000;
/// The documents that pass each cut. One more passes the second for each so many that a date nominated.
const NOMINEES: usize = 2500;
const HOPEFULS: usize = 1300;
const DATED_PER_HOPEFUL: usize = 12;
const FINALISTS: usize = 400;
/// So many turns that match best bring the next one, which may be their answer.
const ANSWERED: usize = 160;
/// Topics weigh the most in a request for advice, and no row tells of them. So it nominates so many times more.
const FOR_ADVICE: usize = 2;
/// The meaning that a nominee is taken to have until its vectors are read.
const HOPED_MEANING: f32 = 2.0;
/// The clusters are read for so many times the square root of the user's rows.
const TURNS_READ: usize = 25;
const MEMORIES_READ: usize = 10;
/// The vectors of so many documents are fetched from memory at a time.
const FETCHED: usize = 32;
/// The common terms are counted this many rows to either side of a finalist, which takes in an ordinary session.
const SURROUNDINGS: RowId = 128;
/// From this [nearness](recalld_core::rank::Inquiry::said_then) to a date in the query, a day is worth reading.
const NEAR_DAY: f32 = 0.2;

impl<'a> Survey<'a> {
    /// The runs to draw a shortlist from for `limit` hits, and the stretches of rows around them.
    pub fn scout(&self, limit: usize) -> (Vec<Run<'a>>, Vec<Range<RowId>>) {
        let (held, vectors) = (self.sight.held, &self.sight.held.index.vectors);
        // A larger user has more that is nearly as good as the best.
        let breadth = (held.index.rows.len() as f32 / USUAL_ROWS).powf(GROWTH).max(0.5);
        let many = |count: usize| ((count * length(limit) / length(0)) as f32 * breadth) as usize;

        let for_advice = |count: usize| (many(count) as f32 * (1.0 + self.inquiry.advice * FOR_ADVICE as f32)) as usize;

        let near = [self.near(Kind::Message, many(NEAR_TURNS)), self.near(Kind::Memory, for_advice(NEAR_MEMORIES))];
        let mut meanings = Tally::<f32>::new(held.docs(), near[0].len() + near[1].len());
        let glance = |meaning: f32, words: f32, (thread, hand): (u32, Hand)| {
            self.own(meaning.max(HOPED_MEANING), words) + self.session(thread as usize) + self.promise_of(hand)
        };
        let by_meaning = near.into_iter().flatten().map(|(cosine, row)| {
            let Row { doc, thread, hand, .. } = held.index.rows[row as usize];
            let meaning = meanings.entry(doc);
            *meaning = meaning.max(self.meaning(cosine));
            (glance(*meaning, self.matches.words(doc), (thread, hand)), doc)
        });
        let by_words = self.matches.all().map(|(doc, said, words)| (glance(0.0, words, said), doc));
        let dated = self.dated(many(DATED));
        let nominees = best(for_advice(NOMINEES), by_meaning.chain(by_words)).into_iter().map(|(_, doc)| doc);
        let mut nominees = Vec::from_iter(nominees.chain(dated.iter().copied()));
        nominees.sort_unstable();
        nominees.dedup();

        let own = |doc: Doc, meaning: f32| self.own(meaning, self.matches.words(doc));
        let rest = |doc: Doc| self.session(held.entry(doc).thread) + self.promise(held.entry(doc));
        held.fetch(nominees.iter().copied());
        let hoped = nominees.iter().map(|&doc| (own(doc, meanings.get(doc).max(HOPED_MEANING)) + rest(doc), doc));
        let hopefuls = best(many(HOPEFULS) + dated.len() / DATED_PER_HOPEFUL, hoped);

        let mut measured = Vec::with_capacity(hopefuls.len());
        for hopefuls in hopefuls.chunks(FETCHED) {
            vectors.fetch(hopefuls.iter().map(|&(_, doc)| held.entry(doc).indexed.rows.clone()));
            let measure = |&(_, doc): &(f32, Doc)| Some((own(doc, self.meaning(self.nearest(doc)?)), doc));
            measured.extend(hopefuls.iter().filter_map(measure));
        }
        let finalists = best(many(FINALISTS), measured.iter().map(|&(own, doc)| (own + rest(doc), doc)));
        let answered = best(many(ANSWERED), measured.into_iter()).into_iter().map(|(_, doc)| (doc, 1));
        let finalists = Vec::from_iter(finalists.into_iter().map(|(_, doc)| (doc, 0)).chain(answered));
        (self.runs_around(&finalists), self.stretches_around(&finalists))
    }

    /// About `wanted` of the nearest rows of a kind that are seen, each with a guess at its cosine.
    fn near(&self, kind: Kind, wanted: usize) -> Vec<(f32, RowId)> {
        let (sight, index) = (self.sight, &self.sight.held.index);
        let wanted = (wanted as f32 / sight.share(kind)) as usize;
        let read = index.rows.len().isqrt() * if kind == Kind::Memory { MEMORIES_READ } else { TURNS_READ };
        let near = (wanted > 0).then(|| index.near(self.direction, kind, read.max(3 * wanted), wanted));
        let mut near = near.flatten().unwrap_or_default();
        near.retain(|&(_, row)| sight.sees_row(row));
        near
    }

    /// Up to `most` documents that are seen, from the days that are nearest to the query's dates.
    fn dated(&self, most: usize) -> Vec<Doc> {
        let held = self.sight.held;
        let days = held.days().take(if self.inquiry.is_dated() { usize::MAX } else { 0 });
        let nearness = |first: Doc| self.inquiry.said_then(&held.entry(first).indexed.traits, 5.0);
        let mut near = Vec::from_iter(days.filter_map(|docs| Some((nearness(*docs.first()?), docs))));
        near.retain(|&(nearness, _)| nearness >= NEAR_DAY);
        near.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.first().cmp(&a.1.first())));
        let docs = near.into_iter().flat_map(|(_, docs)| docs.iter().rev().copied());
        docs.filter(|&doc| self.sight.sees(doc)).take(most).collect()
    }

    /// Each finalist, and for a turn the one that it may answer and so many after it.
    fn runs_around(&self, finalists: &[(Doc, u32)]) -> Vec<Run<'a>> {
        let held = self.sight.held;
        let list = |thread: usize, is_turn| {
            if is_turn { &held.threads[thread].turns[..] } else { &held.threads[thread].memories[..] }
        };
        let spans = finalists.iter().map(|&(doc, after)| {
            let Entry { thread, indexed, .. } = held.entry(doc);
            let is_turn = !held.index.rows[indexed.rows.start as usize].footing.is_memory();
            let docs = list(*thread, is_turn);
            let at = docs.partition_point(|&it| it < doc) as u32;
            let span = if is_turn { at.saturating_sub(1)..(at + after + 1).min(docs.len() as u32) } else { at..at + 1 };
            ((*thread, is_turn), span)
        });
        let run = |((thread, is_turn), span): (_, Range<u32>)| Run {
            thread,
            are_turns: is_turn,
            docs: &list(thread, is_turn)[span.start as usize..span.end as usize],
        };
        let runs = Vec::from_iter(merged(spans.collect()).into_iter().map(run));
        let docs = || runs.iter().flat_map(|run| run.docs).copied();
        held.fetch(docs());
        held.index.vectors.fetch(docs().map(|doc| held.entry(doc).indexed.rows.clone()));
        runs
    }

    /// They hold whole documents, so that none is counted in part.
    fn stretches_around(&self, finalists: &[(Doc, u32)]) -> Vec<Range<RowId>> {
        let held = self.sight.held;
        let whole = |row: RowId| held.owner_of(row).map_or(row..row, |entry| entry.indexed.rows.clone());
        let around = finalists.iter().filter(|_| self.matches.is_partial()).map(|&(doc, _)| {
            let rows = &held.entry(doc).indexed.rows;
            let last = (rows.end + SURROUNDINGS).min(held.index.rows.len() as RowId) - 1;
            ((), whole(rows.start.saturating_sub(SURROUNDINGS)).start..whole(last).end)
        });
        merged(around.collect()).into_iter().map(|((), rows)| rows).collect()
    }
}

/// In order, with the spans of one list that touch made one.
fn merged<List: Ord + Copy>(mut spans: Vec<(List, Range<u32>)>) -> Vec<(List, Range<u32>)> {
    spans.sort_unstable_by_key(|(list, span)| (*list, span.start));
    spans.dedup_by(|(list, span), (kept_list, kept)| {
        let touches = list == kept_list && span.start <= kept.end;
        kept.end = if touches { kept.end.max(span.end) } else { kept.end };
        touches
    });
    spans
}
