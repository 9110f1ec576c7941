//! Writes a period out for `anchor`, as briefly as the grammars can read it back.

use jiff::civil::Date;

use super::Period;

/// Of the year (0), month and day (2): the first field in which a period's ends differ, and the last that it needs.
fn fields(period: Period) -> (usize, usize) {
    let Period { first, last } = period;
    let whole_years = period.is_whole_months() && first.month() == 1 && last.month() == 12;
    let finest = if whole_years { 0 } else { 2 - usize::from(period.is_whole_months()) };
    let same = [first.year() == last.year(), first.month() == last.month(), first.day() == last.day()];
    (same.iter().take_while(|&&same| same).count(), finest)
}

/// "9 May 2023", "April 2023", "1 to 7 May 2023".
pub(super) fn english(period: Period) -> String {
    let (differing, finest) = fields(period);
    let write = |date: Date, coarsest: usize| {
        let parts: Vec<_> = ["%Y", "%B", "%-d"][coarsest..=finest].iter().rev().copied().collect();
        date.strftime(&parts.join(" ")).to_string()
    };
    let last = write(period.last, 0);
    if differing > finest { last } else { format!("{} to {last}", write(period.first, differing)) }
}

/// "2023年5月9日", "2023年4月", "2023年5月1日至7日".
pub(super) fn chinese(period: Period) -> String {
    let (differing, finest) = fields(period);
    let write = |date: Date, coarsest: usize| {
        date.strftime(&["%Y年", "%-m月", "%-d日"][coarsest..=finest].concat()).to_string()
    };
    let first = write(period.first, 0);
    if differing > finest { first } else { format!("{first}至{}", write(period.last, differing)) }
}
