//! Pairs each of the proto's enums with the engine's.

use recalld_core::{
    context::Language,
    invalid::Invalid,
    item::Kind,
    memory::{Action, Category, Section, Status, Tier},
    settings::Strength,
};
use recalld_engine::{Aspect, Concern, Cut, Fault, Level};

use crate::{access::Right, proto};

/// An enum that has a twin in the proto.
pub(crate) trait Wired: Sized {
    /// `None` for the unspecified value.
    fn read(number: i32, field: &str) -> Result<Option<Self>, Invalid>;

    fn wire(self) -> i32;

    /// A repeated field, in which every value must be specified.
    fn read_all(numbers: &[i32], field: &str) -> Result<Vec<Self>, Invalid> {
        let read = |&number| {
            Self::read(number, field)?.ok_or_else(|| Invalid::new(field, "has an unspecified value; leave it out"))
        };
        numbers.iter().map(read).collect()
    }
}

macro_rules! wired {
    ($($ours:ident = $theirs:ident { $($variant:ident),* })*) => {$(
        impl Wired for $ours {
            fn read(number: i32, field: &str) -> Result<Option<Self>, Invalid> {
                match proto::$theirs::try_from(number) {
                    Ok(proto::$theirs::Unspecified) => Ok(None),
                    $(Ok(proto::$theirs::$variant) => Ok(Some(Self::$variant)),)*
                    Err(_) => Err(Invalid::new(field, concat!("is no value of ", stringify!($theirs), " that this daemon knows"))),
                }
            }

            fn wire(self) -> i32 {
                match self {
                    $(Self::$variant => proto::$theirs::$variant.into(),)*
                }
            }
        }
    )*};
}

wired! {
    Kind = Kind { Memory, Message }
    Status = Status { Active, Pending, Superseded, Archived }
    Tier = Tier { Working, Provisional, LongTerm }
    Category = Category { Preference, Fact, Constraint, Decision, Commitment, Instruction }
    Section = Section { Task, Constraint, Decision, Todo, Rejected }
    Strength = Strength { Off, Light, Normal, Strong }
    Language = Language { English, Chinese }
    Level = Entire { Session, Project, User }
    Concern = Concern { Pending, Conflict, Unconfirmed }
    Right = Right { Read, Write, Admin, Operator }
    Cut = Cut { Relevance, Limit, Duplicate }
    Aspect = Aspect { Communication, Background, Decisions, Misunderstandings }
    Fault = Fault { UnknownId, OutdatedId, UnsupportedClaim, OutdatedClaim }
    Action = Action {
        Added, Skipped, Reinforced, Revised, Superseded, Edited, Restored, Retracted, Expired, Finished, AgedOut, Merged, Erased, Redacted
    }
}
