//! Whether texts are English. The English model fails on other languages without a sign.

use whichlang::{Lang, detect_language};

const SAMPLE: usize = 2000;
/// Shorter texts are judged together, and of a longer one its start is enough.
const PASSAGE_BYTES: std::ops::Range<usize> = 80..400;
/// Some English passages are always mistaken.
const ENGLISH_SHARE: f64 = 0.9;

pub fn is_english(texts: &[String]) -> bool {
    let mut passages = vec![String::new()];
    for text in texts.iter().step_by(texts.len().div_ceil(SAMPLE).max(1)) {
        if passages.last().is_some_and(|last| last.len() >= PASSAGE_BYTES.start) {
            passages.push(String::new());
        }
        let passage = passages.last_mut().expect("a passage");
        passage.extend([&text[..text.floor_char_boundary(PASSAGE_BYTES.end)], " "]);
    }
    let english = passages.iter().filter(|passage| detect_language(passage) == Lang::Eng).count();
    english as f64 >= ENGLISH_SHARE * passages.len() as f64
}

#[test]
fn a_part_in_another_language_is_enough() {
    let texts = |english: usize, other: &str| {
        let plain =
            ["Where is my card?", "I want to close the account", "the payment was declined"];
        let all = plain.into_iter().cycle().take(english).chain([other; 30]);
        is_english(&Vec::from_iter(all.map(String::from)))
    };
    assert!(texts(90, "") && texts(0, "please change my address"));
    for other in
        ["Wo bleibt meine neue Karte?", "Gdzie jest moja nowa karta?", "新しいカードはどこですか"]
    {
        assert!(!texts(0, other) && !texts(90, other), "{other}");
    }
}
