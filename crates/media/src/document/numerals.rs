//! The numbers of list items, in the styles that office programs offer.

const ROMAN: [(u32, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];
const LATIN: &str = "abcdefghijklmnopqrstuvwxyz";

/// `style` is Word's name for it, or the first numeral, by which ODF and HTML name it. An unknown
/// style gives the same count in digits.
pub(super) fn numeral(number: u32, style: &str) -> String {
    let from = |alphabet: &str| {
        let letters: Vec<char> = alphabet.chars().collect();
        let index = number as usize - 1;
        // After `z` comes `aa`, and then `bb`.
        letters[index % letters.len()].to_string().repeat(index / letters.len() + 1)
    };
    match style {
        "none" | "" => String::new(),
        _ if !(1..4000).contains(&number) => number.to_string(),
        "lowerLetter" | "a" => from(LATIN),
        "upperLetter" | "A" => from(LATIN).to_uppercase(),
        "lowerRoman" | "i" => roman(number),
        "upperRoman" | "I" => roman(number).to_uppercase(),
        "decimalZero" => format!("{number:02}"),
        "ordinal" => ordinal(number),
        "ganada" | "가" if number <= 14 => from("가나다라마바사아자차카타파하"),
        "chosung" | "ㄱ" if number <= 14 => from("ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
        "decimalEnclosedCircle" | "decimalEnclosedCircleChinese" | "①" if number <= 20 => {
            from("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳")
        }
        "chineseCounting" | "chineseCountingThousand" | "japaneseCounting" | "一"
            if number <= 10 =>
        {
            from("一二三四五六七八九十")
        }
        "russianLower" | "а" => from("абвгдежзиклмнопрстуфхцчшщыэюя"),
        "α" => from("αβγδεζηθικλμνξοπρστυφχψω"),
        _ => number.to_string(),
    }
}

fn roman(mut number: u32) -> String {
    let mut written = String::new();
    for (value, letters) in ROMAN {
        written += &letters.repeat((number / value) as usize);
        number %= value;
    }
    written
}

fn ordinal(number: u32) -> String {
    let ending = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{ending}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numerals_are_as_word_prints_them() {
        let cases = [(28, "a", "bb"), (1994, "I", "MCMXCIV"), (3, "ganada", "다"), (0, "a", "0")];
        for (number, style, expected) in cases {
            assert_eq!(numeral(number, style), expected);
        }
    }
}
