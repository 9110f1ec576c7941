//! Ties the log lines of a request to its caller's trace, by the W3C `traceparent` header.

use axum::http::HeaderMap;
use tracing::Span;

pub(crate) fn span(headers: &HeaderMap) -> Span {
    let ids = headers.get("traceparent").and_then(|header| ids(header.to_str().ok()?));
    ids.map_or_else(Span::none, |(trace_id, parent_id)| tracing::error_span!("request", trace_id, parent_id))
}

/// The standard has a malformed header ignored, which also keeps a caller's own text out of the log.
fn ids(header: &str) -> Option<(&str, &str)> {
    let mut parts = header.split('-');
    let mut hex = |length| {
        parts.next().filter(|part| part.len() == length && part.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')))
    };
    let (version, trace, parent, _flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
    // Later versions may add fields.
    let is_whole = version != "ff" && (version != "00" || parts.next().is_none());
    (is_whole && [trace, parent].iter().all(|id| id.bytes().any(|b| b != b'0'))).then_some((trace, parent))
}

#[cfg(test)]
mod tests {
    use super::ids;

    #[test]
    fn only_a_well_formed_header_is_read() {
        let (trace, parent) = ("ab".repeat(16), "01".repeat(8));
        for good in [format!("00-{trace}-{parent}-01"), format!("01-{trace}-{parent}-00-more")] {
            assert_eq!(ids(&good), Some((trace.as_str(), parent.as_str())));
        }
        for bad in [
            format!("00-{trace}-{parent}-01-more"),
            format!("ff-{trace}-{parent}-01"),
            format!("00-{}-{parent}-01", "0".repeat(32)),
            format!("00-{}-{parent}-01", trace.to_uppercase()),
            format!("00-{trace}-{parent}"),
        ] {
            assert_eq!(ids(&bad), None, "{bad}");
        }
    }
}
