//! Picks the best few of many scored numbers, in one pass.

/// The `count` with the highest scores, in no order. Of two that tie, the greater number wins.
pub(crate) fn best(count: usize, scored: impl Iterator<Item = (f32, u32)>) -> Vec<(f32, u32)> {
    let cut = |kept: &mut Vec<(f32, u32)>| {
        let floor = kept.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1))).1.0;
        kept.truncate(count);
        floor
    };
    let (mut kept, mut floor) = (Vec::with_capacity(2 * count.min(1 << 14) + 1), f32::MIN);
    scored.for_each(|(score, number)| {
        if score >= floor {
            kept.push((score, number));
            if kept.len() > 2 * count {
                floor = cut(&mut kept);
            }
        }
    });
    if kept.len() > count {
        cut(&mut kept);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_picks_what_a_full_sort_would() {
        let mut random = fastrand::Rng::with_seed(4);
        let sorted = |mut scored: Vec<(f32, u32)>| {
            scored.sort_by(|a, b| b.partial_cmp(a).unwrap());
            scored
        };
        for _ in 0..200 {
            let mut scored = Vec::from_iter((0..random.u32(..300)).map(|n| (f32::from(random.i8(-9..9)), n)));
            random.shuffle(&mut scored);
            let count = random.usize(..40);
            let expected = Vec::from_iter(sorted(scored.clone()).into_iter().take(count));
            assert_eq!(sorted(best(count, scored.into_iter())), expected);
        }
    }
}
