//! The ways in which a request to an LLM fails, and whether it is tried again. None quotes a request or a response.

use std::{fmt, time::Duration};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{StatusCode, header::HeaderMap};

/// The seconds before each further try at a server that is down or busy.
const PAUSES: [u64; 4] = [1, 8, 60, 300];
/// A bad answer is paid for, so it is asked for fewer times.
const MORE_ANSWERS: usize = 2;
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

#[derive(Debug)]
pub(crate) enum Fault {
    Unreachable(String),
    Timeout,
    /// With the pause that the server asked for.
    Status(StatusCode, Option<Duration>),
    TooLarge,
    Truncated,
    Refused,
    Malformed,
    Unsound,
    /// The daemon's own store or model failed.
    Unapplied,
}

impl Fault {
    pub(super) fn of_status(status: StatusCode, headers: &HeaderMap) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let number =
            |name, unit: f64| Duration::try_from_secs_f64(header(name)?.trim().parse::<f64>().ok()? * unit).ok();
        let date = || {
            let then = DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
            then.duration_since(Timestamp::now()).try_into().ok()
        };
        let pause = number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date);
        Self::Status(status, pause.map(|pause| pause.min(LONGEST_PAUSE)))
    }

    /// The wait before the next try, after so many `retries` already. `None` if there is to be none.
    pub fn pause(&self, retries: usize) -> Option<Duration> {
        let usual = PAUSES.get(retries).copied().map(Duration::from_secs);
        match self {
            Self::Unreachable(_) | Self::Timeout | Self::Unapplied => usual,
            Self::Status(status, asked) if status.is_server_error() || [408, 409, 429].contains(&status.as_u16()) => {
                usual.map(|usual| asked.unwrap_or(usual))
            }
            Self::TooLarge | Self::Truncated | Self::Refused | Self::Malformed => {
                (retries < MORE_ANSWERS).then_some(Duration::ZERO)
            }
            Self::Status(..) | Self::Unsound => None,
        }
    }

    /// Its label in the metrics.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "unreachable",
            Self::Timeout => "timeout",
            Self::Status(StatusCode::TOO_MANY_REQUESTS, _) => "rate_limited",
            Self::Status(..) => "http_error",
            Self::TooLarge => "too_large",
            Self::Truncated => "truncated",
            Self::Refused => "refused",
            Self::Malformed => "malformed",
            Self::Unsound => "unsound",
            Self::Unapplied => "unapplied",
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreachable(cause) => return write!(f, "the LLM could not be reached: {cause}"),
            Self::Status(status, _) => {
                let advice = match status.as_u16() {
                    300..400 => "; redirects are not followed, so check --llm-url",
                    400 | 422 => "; check that the model takes a JSON schema, and --llm-max-tokens",
                    401 | 403 => "; check the key in RECALLD_LLM_KEY",
                    404 => "; check --llm-url and --llm-model",
                    _ => "",
                };
                return write!(f, "the LLM answered with HTTP {}{advice}", status.as_u16());
            }
            Self::Timeout => "the LLM did not answer within --llm-timeout-seconds",
            Self::TooLarge => "the LLM's response is too large",
            Self::Truncated => "the LLM's answer was cut short; see --llm-max-tokens",
            Self::Refused => "the LLM refused",
            Self::Malformed => "the LLM's answer does not fit the schema",
            Self::Unsound => "the LLM was wrong about the built-in examples, so its answer was not believed",
            Self::Unapplied => "the answer could not be stored; the daemon's log says why",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause(name: &'static str, value: &str) -> u128 {
        let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
        Fault::of_status(StatusCode::TOO_MANY_REQUESTS, &headers).pause(0).unwrap().as_millis()
    }

    #[test]
    fn retry_after_is_read_in_each_form_and_bounded() {
        assert_eq!([pause("retry-after", "7"), pause("retry-after-ms", "250")], [7000, 250]);
        assert_eq!(pause("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), LONGEST_PAUSE.as_millis());
        for useless in ["-3", "NaN", "soon", "Sat, 01 Jan 2000 00:00:00 GMT"] {
            assert_eq!(pause("retry-after", useless), 1000, "{useless}");
        }
    }

    #[test]
    fn every_fault_is_given_up_in_the_end() {
        for fault in [Fault::Timeout, Fault::Unreachable(String::new()), Fault::Unapplied, Fault::Refused] {
            assert!(fault.pause(0).is_some() && fault.pause(PAUSES.len()).is_none(), "{fault}");
        }
    }
}
