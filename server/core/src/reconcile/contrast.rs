//! Lines up the words of two statements: the frame that they share, and what each says alone.

use super::{
    atoms::key,
    lexicon::{Cue, Cues, ROLES, Role},
    statement::{Mention, Statement, Zone},
    tokens::{CODE, DATE, Word},
};

/// A general word for a person, and the particular ones that it may stand for.
const GENERAL: [(&str, &[&str]); 2] =
    [("child", &["son", "daughter", "baby"]), ("partner", &["wife", "husband", "girlfriend", "boyfriend", "fiance"])];

/// Whether the two may be about one person under two names, as "my son" and "the kid" may.
fn may_be_one_person(earlier: &Statement, later: &Statement) -> bool {
    let ([a], [b]) = (&earlier.owners[..], &later.owners[..]) else { return false };
    GENERAL.iter().any(|(general, kinds)| (a == general && kinds.contains(b)) || (b == general && kinds.contains(a)))
}

/// What a word is an alternative to. Among the days of the week, "weekdays" is one more.
fn kind(mention: &Mention, other: &Statement) -> (Role, u64) {
    let Word { role, family, .. } = mention.word;
    let sets_days = || other.mentions.iter().any(|mention| mention.word.family == key("days"));
    if family == key("weekday") && sets_days() { (Role::Setting, key("days")) } else { (role, family) }
}

/// Amounts of content, in words, by where they stand and what they are.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub total: f32,
    pub zones: [f32; 3],
    pub roles: [f32; ROLES],
    pub listed: f32,
    pub denied: f32,
    pub domains: u64,
    /// Whether one of them is whom the statement is about.
    owner: bool,
    /// Whether one of them is a number or a code in the topic, as in "the projector in room 4 is broken".
    label: bool,
    /// How many separate stretches of the statement they make up.
    pub stretches: f32,
    /// The cues that lead up to them.
    pub leads: Cues,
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
        self.label |= mention.zone == Zone::Topic
            && (family == CODE || (role == Role::Number && family != DATE && !mention.measured));
        self.leads = self.leads.union(mention.lead);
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
    /// Units of time: 30 days against 30 weeks.
    pub spans: bool,
    /// How alike in size the nearest two numbers are, from 0 to 1.
    pub numbers: f32,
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
    /// Each has a word of its own in the same place, with the same words around it.
    pub exchanged: bool,
    /// The later is about another person, or another named or numbered thing.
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
            let its_kind = kind(mention, earlier);
            for (place, rival) in
                old.iter().enumerate().filter(|&(n, m)| !bit(old_shared, n) && kind(m, later) == its_kind)
            {
                let zone = if mention.zone == Zone::Topic { Zone::Topic } else { rival.zone } as usize;
                match its_kind {
                    (_, DATE) => contrast.rivals.dates = 1.0,
                    (Role::Light, _) => contrast.rivals.spans = true,
                    (Role::Number, _) => {
                        let likeness = 1.0 / (1.0 + 3.0 * (rival.word.magnitude - mention.word.magnitude).abs());
                        contrast.rivals.numbers = contrast.rivals.numbers.max(likeness);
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
        let role = |mention: &Mention| mention.word.role;
        let reordered = old.len() == new.len() && contrast.later.total == 0.0 && !contrast.same_ending;
        // "Sam is my manager" says what "my manager is Sam" does.
        let reordered = reordered && !later.cues.has(Cue::Copula) && old.first().map(role) == new.first().map(role);
        contrast.swapped =
            earlier.skeleton == later.skeleton && (reordered || (own(&contrast.earlier) && own(&contrast.later)));
        let (old_own, new_own) = (&contrast.earlier, &contrast.later);
        contrast.exchanged = own(old_own)
            && own(new_own)
            && old_own.stretches + new_own.stretches == 2.0
            && old_shared.trailing_ones() == new_shared.trailing_ones()
            && contrast.shared.total > 0.9;
        contrast.other_subject = contrast.changes_subject(earlier, later);
        contrast
    }

    fn changes_subject(&self, earlier: &Statement, later: &Statement) -> bool {
        let (old, new, shared) = (&self.earlier, &self.later, &self.shared);
        // "The doctor stopped my pills" and "the landlord put it up to 900" change the speaker's facts.
        // "My boss stopped smoking" does not.
        let touches_speaker = later.mentions.iter().skip(1).any(|mention| mention.lead.has(Cue::Speaker));
        let sets_figure = self.rivals.numbers > 0.0 && !later.cues.has(Cue::Speaker);
        let decides = later.cues.has(Cue::Decider)
            && (touches_speaker || sets_figure)
            && later.cues.any(&[Cue::Change, Cue::Cease])
            && new.role(Role::Holds) + shared.role(Role::Holds) == 0.0;
        let other_person =
            new.owner && !later.cues.has(Cue::Together) && !decides && !may_be_one_person(earlier, later);
        // "Ana likes tea", "Bo likes tea". But "Ana is my manager" and "Bo is my manager" give one post two holders.
        let other_name = old.zones[0].min(new.zones[0]) >= 0.5
            && self.swapped
            && !self.same_opening
            && !later.cues.any(&[Cue::Change, Cue::Now, Cue::Correction, Cue::Cease, Cue::Speaker, Cue::Only])
            && shared.role(Role::Person) + shared.role(Role::Attribute) == 0.0;
        // "Ana works at Acme", "Bo now works at Initech".
        let other_holder = old.zones[0].min(new.zones[0]) >= 1.0
            && shared.zones[0] == 0.0
            && shared.role(Role::Holds) > 0.0
            && !earlier.cues.union(later.cues).any(&[Cue::Speaker, Cue::Pronoun, Cue::Determiner]);
        let other_number =
            (old.label && new.label) || earlier.label.zip(later.label).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1);
        // "Maya is vegetarian", "I'm vegetarian".
        let third_party = old.zones[0] >= 1.0
            && old.role(Role::Attribute) + shared.zones[0] == 0.0
            && !earlier.cues.has(Cue::Speaker);
        let speaker_too = third_party && later.cues.has(Cue::Speaker) && new.total == 0.0;
        other_person || other_name || other_holder || other_number || speaker_too
    }

    /// Whether one denies something that the other affirms.
    pub fn reverses(&self) -> bool {
        self.withdrawn.total + self.admitted > 0.0
    }

    /// Whether they are the same words, with a unit of time changed or with two values trading places.
    pub fn inverted(&self) -> bool {
        let bare = |tally: &Tally| tally.total - tally.role(Role::Light) < 0.1;
        let traded = self.withdrawn.total > 0.0 && self.admitted > 0.0;
        let rescaled = self.rivals.spans && self.shared.role(Role::Number) > 0.0 && self.shared.total > 2.0;
        bare(&self.earlier) && bare(&self.later) && (traded || rescaled)
    }

    fn each_has_its_own(&self, role: Role) -> bool {
        self.earlier.role(role) > 0.0 && self.later.role(role) > 0.0
    }

    /// Whether each has a number or a unit of time where the other has a different one.
    pub fn differs_in_figures(&self) -> bool {
        self.each_has_its_own(Role::Number) || self.rivals.spans
    }

    /// As [`differs_in_figures`](Self::differs_in_figures), or the same for a name, value or setting.
    pub fn differs_in_particulars(&self) -> bool {
        let rivals = &self.rivals;
        self.differs_in_figures()
            || self.each_has_its_own(Role::Name)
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
    fn a_named_day_is_another_occasion_than_weekdays() {
        assert!(
            contrast("the pool shuts at 9 on weekdays", "the pool shuts at 5 on Saturdays")
                .rivals
                .settings
                .contains(&1.0)
        );
    }

    #[test]
    fn one_who_changes_things_for_the_speaker_is_not_a_new_subject() {
        assert!(!contrast("I take statins", "my doctor stopped my statins").other_subject);
        assert!(contrast("I smoke", "my boss stopped smoking").other_subject);
        assert!(contrast("I live in Bath", "my doctor moved to Leeds").other_subject);
    }

    #[test]
    fn a_general_word_for_a_relative_is_not_a_new_subject() {
        assert!(!contrast("my daughter does ballet", "the kid quit ballet").other_subject);
        assert!(!contrast("我爱人在银行上班", "我老婆从银行辞职了").other_subject);
        assert!(contrast("my daughter does ballet", "my son quit ballet").other_subject);
    }

    #[test]
    fn a_model_is_the_same_with_or_without_a_space() {
        let models = contrast("my phone is a pixel 8", "my phone is a pixel8");
        assert_eq!(models.earlier.total + models.later.total, 0.0);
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
