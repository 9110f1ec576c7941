//! Lines up the words of two statements: the frame that they share, and what each says alone.

use super::{
    lexicon::{Cue, ROLES, Role},
    statement::{Mention, Statement, Zone},
    tokens::{CODE, DATE, Word},
};

/// Amounts of content, in words, by where they stand and what they are.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub total: f32,
    pub zones: [f32; 3],
    pub roles: [f32; ROLES],
    pub listed: f32,
    pub denied: f32,
    pub domains: u32,
    /// Whether one of them is whom the statement is about.
    owner: bool,
    /// Whether one of them is a number or a code in the topic, as in "room 4 has a projector".
    label: bool,
    /// How many separate stretches of the statement they make up.
    pub stretches: f32,
}

impl Tally {
    fn add(&mut self, mention: &Mention, goes_on: bool) {
        let weight = mention.word.weight;
        self.total += weight;
        self.zones[mention.zone as usize] += weight;
        self.roles[mention.word.role as usize] += weight;
        self.listed += weight * f32::from(mention.word.listed);
        self.denied += weight * f32::from(mention.denied);
        self.domains |= mention.word.domains;
        self.owner |= mention.word.role == Role::Person && mention.zone == Zone::Topic;
        let Word { role, family, .. } = mention.word;
        self.label |= mention.zone == Zone::Topic && (family == CODE || (role == Role::Number && family != DATE));
        self.stretches += f32::from(!goes_on);
    }

    pub fn role(&self, role: Role) -> f32 {
        self.roles[role as usize]
    }

    /// Numbers, names and known values: what a paraphrase cannot change.
    pub fn particulars(&self) -> f32 {
        self.role(Role::Number) + self.role(Role::Name) + self.role(Role::Value)
    }
}

/// Words of one family, of which each statement has its own: red against blue, Monday against Friday.
#[derive(Debug, Default)]
pub(super) struct Rivals {
    /// By the zone that the earlier one stands in.
    pub values: [f32; 3],
    pub settings: [f32; 3],
    pub people: f32,
    pub dates: f32,
}

#[derive(Debug, Default)]
pub(super) struct Contrast {
    pub shared: Tally,
    pub earlier: Tally,
    pub later: Tally,
    pub rivals: Rivals,
    /// Shared words that the earlier affirms and the later denies.
    pub withdrawn: Tally,
    /// Shared words that the earlier denies and the later affirms.
    pub admitted: f32,
    pub same_opening: bool,
    pub same_ending: bool,
    /// Two different numbers follow the same word, or are followed by it.
    pub same_measure: bool,
    /// They are one sentence, with other words put in, or the same words in another order.
    pub swapped: bool,
    /// The later is about another person, or another numbered thing.
    pub other_subject: bool,
}

impl Contrast {
    pub fn between(earlier: &Statement, later: &Statement) -> Self {
        let (old, new) = (&earlier.mentions, &later.mentions);
        let same = |a: Option<&Mention>, b: Option<&Mention>| a.zip(b).is_some_and(|(a, b)| a.word.matches(&b.word));
        let mut contrast = Self {
            same_opening: same(old.first(), new.first()),
            same_ending: same(old.last(), new.last()),
            ..Self::default()
        };
        // One bit a mention, of which a statement has fewer than 128.
        let (mut old_shared, mut new_shared) = (0_u128, 0_u128);
        let bit = |bits: u128, at: usize| bits >> at & 1 == 1;
        for (at, mention) in old.iter().enumerate() {
            let follows_shared = at > 0 && bit(old_shared, at - 1);
            let Some(twin) = new.iter().position(|other| mention.word.matches(&other.word)) else {
                contrast.earlier.add(mention, at > 0 && !follows_shared);
                continue;
            };
            old_shared |= 1 << at;
            new_shared |= 1 << twin;
            contrast.shared.add(mention, follows_shared);
            match (mention.denied, new[twin].denied) {
                (false, true) => contrast.withdrawn.add(mention, false),
                (true, false) => contrast.admitted += mention.word.weight,
                _ => {}
            }
        }
        for (at, mention) in new.iter().enumerate().filter(|&(at, _)| !bit(new_shared, at)) {
            contrast.later.add(mention, at > 0 && !bit(new_shared, at - 1));
            if mention.word.family == 0 && mention.word.role != Role::Number {
                continue;
            }
            let kind = |mention: &Mention| (mention.word.role, mention.word.family);
            for (place, rival) in
                old.iter().enumerate().filter(|&(n, m)| !bit(old_shared, n) && kind(m) == kind(mention))
            {
                let zone = if mention.zone == Zone::Topic { Zone::Topic } else { rival.zone } as usize;
                match kind(mention) {
                    (_, DATE) => contrast.rivals.dates = 1.0,
                    (Role::Number, _) => {
                        contrast.same_measure |=
                            same(old.get(place + 1), new.get(at + 1)) || same(old[..place].last(), new[..at].last());
                    }
                    (Role::Person, _) => contrast.rivals.people = 1.0,
                    (Role::Setting, _) => contrast.rivals.settings[zone] = 1.0,
                    _ => contrast.rivals.values[zone] = 1.0,
                }
            }
        }
        let own = |tally: &Tally| tally.total - tally.role(Role::Light) > 0.4;
        let reordered = old.len() == new.len() && contrast.later.total == 0.0 && !contrast.same_ending;
        contrast.swapped =
            earlier.skeleton == later.skeleton && (reordered || (own(&contrast.earlier) && own(&contrast.later)));
        let third_party =
            contrast.earlier.zones[0] >= 1.0 && !earlier.cues.has(Cue::Speaker) && contrast.shared.zones[0] == 0.0;
        contrast.other_subject = contrast.later.owner
            || (contrast.earlier.label && contrast.later.label)
            || (third_party && later.cues.has(Cue::Speaker) && contrast.later.total == 0.0);
        contrast
    }

    /// Whether one denies something that the other affirms.
    pub fn reverses(&self) -> bool {
        self.withdrawn.total + self.admitted > 0.0
    }

    /// Whether each has a number, name, value or setting where the other has a different one.
    pub fn differs_in_particulars(&self) -> bool {
        let both = |role| self.earlier.role(role) > 0.0 && self.later.role(role) > 0.0;
        let rivals = &self.rivals;
        both(Role::Number)
            || both(Role::Name)
            || rivals.values.iter().chain(&rivals.settings).sum::<f32>() + rivals.people > 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contrast(earlier: &str, later: &str) -> Contrast {
        Contrast::between(&Statement::parse(earlier), &Statement::parse(later))
    }

    #[test]
    fn a_different_value_is_told_from_a_different_topic() {
        let value = contrast("The staging port is 8080", "the staging port is 9090");
        assert!(value.same_measure && value.later.zones[Zone::Topic as usize] == 0.0);
        let topic = contrast("The staging port is 8080", "The production port is 9090");
        assert_eq!(topic.rivals.settings[Zone::Topic as usize], 1.0);
    }

    #[test]
    fn a_reversal_is_seen_across_languages() {
        assert_eq!(contrast("我喜欢咖啡", "I can't stand coffee any more").withdrawn.total, 1.0);
    }

    #[test]
    fn other_numbers_and_dates_are_particulars_and_other_wording_is_not() {
        assert!(contrast("I ran yesterday (8 May 2023)", "I ran yesterday (9 May 2023)").differs_in_particulars());
        assert!(!contrast("I have two kids", "I'm a parent of 2 children").differs_in_particulars());
    }
}
