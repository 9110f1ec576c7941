//! Reduces the rows of one input's tokens to one row, as a sentence-transformers Pooling module is configured to.

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mode {
    First,
    Max,
    Mean,
    MeanSqrtLength,
    WeightedMean,
    Last,
}

/// Each mode with its name and its flag in the config, in the order in which flagged modes are concatenated.
const MODES: [(Mode, &str, &str); 6] = [
    (Mode::First, "cls", "pooling_mode_cls_token"),
    (Mode::Max, "max", "pooling_mode_max_tokens"),
    (Mode::Mean, "mean", "pooling_mode_mean_tokens"),
    (Mode::MeanSqrtLength, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Mode::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Mode::Last, "lasttoken", "pooling_mode_lasttoken"),
];

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub(crate) struct Pooling {
    modes: Vec<Mode>,
    pub include_prompt: bool,
}

impl TryFrom<Map<String, Value>> for Pooling {
    type Error = String;

    fn try_from(config: Map<String, Value>) -> Result<Self, String> {
        let flag = |key| config.get(key).and_then(Value::as_bool);
        let named = |name: &Value| {
            MODES.iter().find(|mode| name == mode.1).map(|mode| mode.0).ok_or(format!("unknown pooling mode {name}"))
        };
        let modes: Vec<Mode> = match config.get("pooling_mode") {
            None | Some(Value::Null) => MODES.iter().filter(|mode| flag(mode.2) == Some(true)).map(|m| m.0).collect(),
            Some(Value::Array(names)) => names.iter().map(named).collect::<Result<_, _>>()?,
            Some(name) => vec![named(name)?],
        };
        if modes.is_empty() {
            return Err("no pooling mode is set".into());
        }
        Ok(Self { modes, include_prompt: flag("include_prompt").unwrap_or(true) })
    }
}

impl Pooling {
    pub(super) fn first_token() -> Self {
        Self { modes: vec![Mode::First], include_prompt: true }
    }

    /// A stable form for the fingerprint.
    pub fn describe(&self) -> (Vec<&'static str>, bool) {
        (self.modes.iter().map(|&mode| MODES[mode as usize].1).collect(), self.include_prompt)
    }

    pub(super) fn reads_first_only(&self) -> bool {
        self.modes == [Mode::First]
    }

    pub(super) fn dimensions(&self, width: usize) -> usize {
        self.modes.len() * width
    }

    pub(super) fn pool(&self, rows: &[f32], width: usize, unpooled: usize) -> Vec<f32> {
        let length = rows.len() / width;
        let pooled = unpooled.min(length - 1)..length;
        let row = |token: usize| &rows[token * width..][..width];
        let fold = |start: f32, step: &dyn Fn(&mut [f32], usize)| {
            let mut result = vec![start; width];
            pooled.clone().for_each(|token| step(&mut result, token));
            result
        };
        let sum = |weight: &dyn Fn(usize) -> f32| {
            fold(0.0, &|sums, token| {
                let weight = weight(token);
                sums.iter_mut().zip(row(token)).for_each(|(sum, x)| *sum += weight * x);
            })
        };
        let count = pooled.len() as f32;
        let position_sum = pooled.clone().map(|token| token + 1).sum::<usize>() as f32;
        let parts = self.modes.iter().map(|mode| match mode {
            Mode::First => row(0).to_vec(),
            Mode::Max => {
                fold(f32::MIN, &|most, token| most.iter_mut().zip(row(token)).for_each(|(m, x)| *m = m.max(*x)))
            }
            Mode::Mean => sum(&|_| count.recip()),
            Mode::MeanSqrtLength => sum(&|_| count.sqrt().recip()),
            Mode::WeightedMean => sum(&|token| (token + 1) as f32 / position_sum),
            Mode::Last => row(length - 1).to_vec(),
        });
        parts.collect::<Vec<_>>().concat()
    }
}
