//! Lays a packed batch out for attention, the only step that needs its inputs to be of one length.
//!
//! Inputs of similar length form a group, padded to its longest, so that a whole group is one matrix product. The
//! layout is lists of indexes, made once for all layers. Each picks one head of one token, so a single `index_select`
//! both pads and puts heads before tokens, and its result is contiguous, as cuBLAS needs.

use std::ops::Range;

use candle_core::{DType, Device, Result, Tensor};

/// Tokens attend in blocks of this many, so that memory does not grow with the square of a long input.
const QUERY_BLOCK: usize = 256;
/// Inputs up to this length share a group. Longer ones share with those that are less than twice as long.
const SHORT: usize = 32;
/// Tensor cores work best on rows of a multiple of this many halves.
const ALIGNMENT: usize = 8;

pub(super) struct Padding {
    pub groups: Vec<Group>,
    /// For each head of each token, its place among the queries of all groups.
    pub unpad: Tensor,
}

pub(super) struct Group {
    pub inputs: usize,
    /// By input, head and position.
    pub keys: Tensor,
    /// The same, for each block of positions.
    pub queries: Vec<Tensor>,
    /// Added to the scores: 0 for a token, and minus infinity for padding, which is exact in every type.
    pub mask: Tensor,
}

impl Padding {
    pub fn new(spans: &[Range<usize>], heads: usize, device: &Device, dtype: DType) -> Result<Self> {
        let mut spans = spans.to_vec();
        spans.sort_by_key(Range::len);
        let class = |span: &Range<usize>| span.len().max(SHORT).next_power_of_two();
        let mut unpad = vec![0; heads * spans.iter().map(Range::len).sum::<usize>()];
        let (mut groups, mut place) = (Vec::new(), 0u32);
        for group in spans.chunk_by(|a, b| class(a) == class(b)) {
            let length = group[group.len() - 1].len().next_multiple_of(ALIGNMENT);
            // Padding repeats its input's first token, and so is finite.
            let indexes = |positions: Range<usize>, on_slot: &mut dyn FnMut(Option<usize>)| {
                let mut indexes = Vec::with_capacity(group.len() * heads * positions.len());
                for (span, head) in group.iter().flat_map(|span| (0..heads).map(move |head| (span, head))) {
                    for position in positions.clone() {
                        let index = (position < span.len()).then_some((span.start + position) * heads + head);
                        on_slot(index);
                        indexes.push(index.unwrap_or(span.start * heads + head) as u32);
                    }
                }
                Tensor::new(indexes, device)
            };
            let mut record = |index: Option<usize>| {
                if let Some(index) = index {
                    unpad[index] = place;
                }
                place += 1;
            };
            let blocks = (0..length).step_by(QUERY_BLOCK).map(|start| start..length.min(start + QUERY_BLOCK));
            let queries = blocks.map(|block| indexes(block, &mut record)).collect::<Result<Vec<_>>>()?;
            let keys = if let [whole] = &queries[..] { whole.clone() } else { indexes(0..length, &mut |_| ())? };
            let mask = group.iter().flat_map(|span| (0..length).map(|at| at < span.len()));
            let mask = mask.map(|is_token| if is_token { 0.0 } else { f32::NEG_INFINITY }).collect();
            let mask = Tensor::from_vec(mask, (group.len(), 1, 1, length), device)?.to_dtype(dtype)?;
            groups.push(Group { inputs: group.len(), keys, queries, mask });
        }
        Ok(Self { groups, unpad: Tensor::new(unpad, device)? })
    }
}
