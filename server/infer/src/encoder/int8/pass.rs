//! One batch's way through the layers, in parts that separate threads may run.
//!
//! A part is a range of rows. It needs the other parts only for their keys and values, so a phase runs from one
//! layer's attention to the next one's keys and values. No number depends on how the rows were divided.

use std::ops::Range;

use parking_lot::{Mutex, RwLock};
use rten_simd::SimdOp;

use super::attention::{self, Attend};
use super::buffer::Buffer;
use super::norm::AddAndNormalise;
use super::quantised::Quantised;
use super::{BLOCK, Int8Layers, Layer, padded};
use crate::batching::Crew;
use crate::encoder::Packed;

/// The memory of a pass, which the next may use again.
#[derive(Default)]
pub(super) struct Workspace {
    parts: Vec<Mutex<Scratch>>,
    /// One part writes the next layer's while another still reads this one's.
    keys_and_values: [RwLock<[Buffer<f32>; 2]>; 2],
}

struct Scratch {
    /// The part's rows, from its first.
    stream: Buffer<f32>,
    /// Attention replaces these with their contexts.
    queries: Buffer<f32>,
    attention: Buffer<f32>,
    update: Buffer<f32>,
    inner: Buffer<f32>,
    quantised: Quantised,
}

/// What a layer keeps of one part: for each input that it holds some of, how many rows, and all of that input's rows.
type Kept = Vec<(usize, Range<usize>)>;

pub(super) struct Pass<'a> {
    pub model: &'a Int8Layers,
    pub batch: &'a Packed,
    /// Cuts the last layer down to the first token of each input, which spares most of it for all other tokens.
    pub first_only: bool,
}

fn blocks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    // Even blocks, since a small last one would read all the weights for little work.
    let count = rows.div_ceil(BLOCK);
    (0..count).map(move |index| share(rows, index, count))
}

fn share(rows: usize, index: usize, count: usize) -> Range<usize> {
    rows * index / count..rows * (index + 1) / count
}

fn total(kept: &Kept) -> usize {
    kept.iter().map(|(rows, _)| rows).sum()
}

impl Pass<'_> {
    pub fn run(&self, space: &mut Workspace, crew: Crew, give_way: &dyn Fn()) -> Vec<f32> {
        let (layers, parts, width) = (&self.model.layers, crew.size(), self.model.architecture.width);
        let (tokens, stride) = (self.batch.rows.len() / width, self.stride());
        space.parts.resize_with(parts.max(space.parts.len()), || Mutex::new(self.scratch()));
        let shared = &mut space.keys_and_values[..parts.min(2)];
        for buffer in shared.iter_mut().flat_map(RwLock::get_mut) {
            buffer.first((tokens + attention::OVERREAD) * stride);
        }

        crew.run(layers.len() + 1, give_way, &|phase, part, give_way| {
            let (rows, scratch) = (share(tokens, part, parts), &mut *space.parts[part].lock());
            if let Some(index) = phase.checked_sub(1) {
                let kept = self.kept(&rows, index);
                self.attend(&kept, &shared[index % shared.len()].read(), scratch, give_way);
                self.update(&layers[index], total(&kept), scratch, give_way);
            } else {
                self.embed(&rows, scratch);
            }
            if phase < layers.len() {
                self.project(phase, &rows, &shared[phase % shared.len()], scratch, give_way);
            }
        });

        let mut output = Vec::new();
        for (part, scratch) in space.parts[..parts].iter_mut().enumerate() {
            let rows = total(&self.kept(&share(tokens, part, parts), layers.len() - 1));
            let stream = scratch.get_mut().stream.first(rows * stride);
            stream.chunks_exact(stride).for_each(|row| output.extend(&row[..width]));
        }
        output
    }

    fn stride(&self) -> usize {
        padded(self.model.architecture.width)
    }

    fn numbers(&self, rows: &Range<usize>) -> Range<usize> {
        rows.start * self.stride()..rows.end * self.stride()
    }

    fn scratch(&self) -> Scratch {
        let [stream, queries, attention, update, inner] = Default::default();
        Scratch { stream, queries, attention, update, inner, quantised: Quantised::new(self.model.kernel) }
    }

    fn is_cut(&self, layer: usize) -> bool {
        self.first_only && layer + 1 == self.model.layers.len()
    }

    fn kept(&self, rows: &Range<usize>, layer: usize) -> Kept {
        let held = |span: &Range<usize>| {
            let end = if self.is_cut(layer) { span.start + 1 } else { span.end };
            end.min(rows.end).saturating_sub(span.start.max(rows.start))
        };
        self.batch.spans.iter().map(|span| (held(span), span.clone())).filter(|&(held, _)| held > 0).collect()
    }

    fn embed(&self, rows: &Range<usize>, scratch: &mut Scratch) {
        let (width, stride) = (self.model.architecture.width, self.stride());
        let update = scratch.update.first(stride);
        update.fill(0.0);
        let stream = scratch.stream.first(rows.len() * stride).chunks_exact_mut(stride);
        for (stream, embedding) in stream.zip(self.batch.rows[rows.start * width..].chunks_exact(width)) {
            stream[..width].copy_from_slice(embedding);
            AddAndNormalise { stream, update, norm: &self.model.input_norm }.dispatch();
        }
    }

    /// Shares the keys and values of `rows`, and leaves the stream and the queries of those that the layer keeps.
    fn project(
        &self,
        index: usize,
        rows: &Range<usize>,
        shared: &RwLock<[Buffer<f32>; 2]>,
        scratch: &mut Scratch,
        give_way: &dyn Fn(),
    ) {
        let (layer, stride, quantised) = (&self.model.layers[index], self.stride(), &mut scratch.quantised);
        let (stream, queries) = (scratch.stream.first(rows.len() * stride), scratch.queries.first(rows.len() * stride));
        for block in blocks(rows.len()) {
            give_way();
            quantised.fill(&stream[self.numbers(&block)], None, &layer.balance);
            if !self.is_cut(index) {
                layer.query.apply(quantised, &mut queries[self.numbers(&block)]);
            }
            let place = self.numbers(&(rows.start + block.start..rows.start + block.end));
            for (which, linear) in [&layer.key, &layer.value].into_iter().enumerate() {
                let made = scratch.update.first(place.len());
                linear.apply(quantised, made);
                shared.write()[which].first(place.end)[place.clone()].copy_from_slice(made);
            }
        }
        if self.is_cut(index) {
            let kept = self.kept(rows, index);
            for (to, (_, span)) in kept.iter().enumerate() {
                let from = span.start - rows.start;
                stream.copy_within(self.numbers(&(from..from + 1)), to * stride);
            }
            for block in blocks(kept.len()) {
                quantised.fill(&stream[self.numbers(&block)], None, &layer.balance);
                layer.query.apply(quantised, &mut queries[self.numbers(&block)]);
            }
        }
    }

    fn attend(&self, kept: &Kept, [keys, values]: &[Buffer<f32>; 2], scratch: &mut Scratch, give_way: &dyn Fn()) {
        let (architecture, stride) = (&self.model.architecture, self.stride());
        let mut queries = scratch.queries.first(total(kept) * stride);
        for (rows, span) in kept {
            Attend {
                queries: queries.split_off_mut(..rows * stride).expect("there is a query for each row"),
                keys: &keys.all()[span.start * stride..],
                values: &values.all()[span.start * stride..],
                length: span.len(),
                stride,
                heads: architecture.heads,
                head_width: architecture.head_width(),
                scratch: &mut scratch.attention,
                give_way,
            }
            .dispatch();
        }
    }

    /// Adds the contexts to the stream, and then the feed-forward network's output.
    fn update(&self, layer: &Layer, rows: usize, scratch: &mut Scratch, give_way: &dyn Fn()) {
        let (architecture, quantised) = (&self.model.architecture, &mut scratch.quantised);
        for block in blocks(rows) {
            let numbers = self.numbers(&block);
            let stream = &mut scratch.stream.first(numbers.end)[numbers.start..];
            let contexts = &scratch.queries.first(numbers.end)[numbers.start..];
            let update = scratch.update.first(numbers.len());
            let inner = scratch.inner.first(block.len() * padded(architecture.inner_width));

            give_way();
            layer.merge.apply(contexts, None, quantised, update);
            AddAndNormalise { stream, update, norm: &layer.attention_norm }.dispatch();
            layer.expand.apply(stream, None, quantised, inner);
            give_way();
            layer.contract.apply(inner, Some(architecture.activation), quantised, update);
            AddAndNormalise { stream, update, norm: &layer.output_norm }.dispatch();
        }
    }
}
