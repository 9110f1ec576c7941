//! Words the question that settles a doubtful conflict.

use crate::text::mostly_chinese;

/// What the agent should ask when two statements may conflict, in the language of the later one.
pub fn question(earlier: &str, later: &str) -> String {
    let [earlier, later] = [earlier, later].map(|text| text.trim().trim_end_matches(['.', '。']));
    if mostly_chinese(later) {
        format!("你之前说过“{earlier}”，后来又说“{later}”。之前那条还成立吗？")
    } else {
        format!("You said \"{earlier}\", and later \"{later}\". Is the first still true?")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_quotes_both_in_the_language_of_the_later() {
        assert_eq!(
            question("我用Vim。", "I use Zed."),
            r#"You said "我用Vim", and later "I use Zed". Is the first still true?"#
        );
        assert!(question("I use Zed.", "我平时用Vim。").ends_with("还成立吗？"));
    }
}
