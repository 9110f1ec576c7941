//! Dates and periods in English and Chinese text.
