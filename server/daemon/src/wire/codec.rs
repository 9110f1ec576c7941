//! gRPC's protobuf codec, with a bound on how many values one message may hold.
//!
//! Two bytes on the wire can become a struct of hundreds, so the limit on a request's size does not bound its memory.

use std::marker::PhantomData;

use prost::{Message, bytes::Buf};
use recalld_core::limits;
use tonic::{
    Status,
    codec::{Codec, DecodeBuf, Decoder},
};
use tonic_prost::{ProstCodec, ProstEncoder};

use super::status;

/// prost reads a text in three steps: its field's number, its length and its bytes.
const READS_PER_VALUE: usize = 3;
/// prost may read this many last bytes one by one, without asking again whether they are there.
const LONGEST_VARINT: usize = 10;

/// Writes `Out` and reads `In`.
pub(crate) struct Bounded<Out, In>(PhantomData<(Out, In)>);

impl<Out, In> Default for Bounded<Out, In> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Out: Message + 'static, In: Message + Default + 'static> Codec for Bounded<Out, In> {
    type Encode = Out;
    type Decode = In;
    type Encoder = ProstEncoder<Out>;
    type Decoder = Self;

    fn encoder(&mut self) -> Self::Encoder {
        ProstCodec::<Out, In>::default().encoder()
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<Out, In: Message + Default> Decoder for Bounded<Out, In> {
    type Item = In;
    type Error = Status;

    fn decode(&mut self, bytes: &mut DecodeBuf<'_>) -> Result<Option<In>, Status> {
        let mut metered = Metered { bytes, reads: 0 };
        let message = In::decode(&mut metered);
        limits::VALUES.check("request", metered.values()).map_err(status::invalid)?;
        message.map(Some).map_err(|error| Status::internal(error.to_string()))
    }
}

/// Bytes that seem to end once too many values have been read from them.
struct Metered<B> {
    bytes: B,
    reads: usize,
}

impl<B> Metered<B> {
    fn values(&self) -> usize {
        self.reads / READS_PER_VALUE
    }
}

impl<B: Buf> Buf for Metered<B> {
    fn remaining(&self) -> usize {
        self.chunk().len()
    }

    /// tonic gives a message as one chunk.
    fn chunk(&self) -> &[u8] {
        let is_spent = self.values() > limits::VALUES.max && self.bytes.remaining() > LONGEST_VARINT;
        if is_spent { &[] } else { self.bytes.chunk() }
    }

    fn advance(&mut self, count: usize) {
        self.reads += 1;
        self.bytes.advance(count);
    }
}
