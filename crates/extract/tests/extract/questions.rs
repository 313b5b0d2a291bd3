use damda_extract::{Lookup, look_up};

use crate::{locale, source};

const ENGLISH: &str = "Corner Market\nTel: 555-010-0199\nReceipt no: 4471\n2026-03-04\nSubtotal  $21.27\nTax  $2.13\nTotal  $23.40\nCash  $30.00\nChange  $6.60";
const KOREAN: &str = "한빛마트\n2026년 3월 5일\n부가세  1,136\n합 계  12,500원\n영업시간: 09:00";

fn answer(question: &str, texts: &[&str]) -> String {
    let sources: Vec<_> = texts.iter().map(|text| source(text)).collect();
    match look_up(question, &sources, 1, &locale("UTC")) {
        Lookup::Found(facts) => {
            facts.into_iter().map(|fact| fact.value).collect::<Vec<_>>().join("; ")
        }
        Lookup::NotFound(_) => "not found".into(),
        Lookup::Open => "open".into(),
    }
}

#[test]
fn a_question_for_a_value_is_answered_from_the_text() {
    let cases = [
        ("What is the total on this receipt?", "$23.40"),
        ("what's the total", "$23.40"),
        ("How much did I pay?", "$23.40"),
        ("How much was it?", "$23.40"),
        ("How much is the tax?", "$2.13"),
        ("What was the subtotal?", "$21.27"),
        ("How much change did I get?", "$6.60"),
        ("What is the name of the shop?", "Corner Market"),
        ("Which store is this from?", "Corner Market"),
        ("Where did I buy this?", "Corner Market"),
        ("When was this, and what is the total?", "2026-03-04; $23.40"),
        ("What is the receipt number?", "4471"),
        ("What is the shop's phone number?", "555-010-0199"),
        ("What is the tip?", "not found"),
        ("What is the due date?", "not found"),
        ("What is my phone number?", "open"),
        ("What is the date today?", "open"),
        ("Is the total more than 20?", "open"),
        ("Describe this picture.", "open"),
        ("What is this?", "open"),
        ("", "open"),
    ];
    for (question, expected) in cases {
        assert_eq!(answer(question, &[ENGLISH]), expected, "{question}");
    }
}

#[test]
fn a_korean_question_is_answered_from_the_text() {
    let cases = [
        ("합계가 얼마야?", "12,500원"),
        ("이 영수증의 총액은 얼마인가요?", "12,500원"),
        ("총 얼마 나왔어?", "12,500원"),
        ("결제 금액을 알려 주세요", "12,500원"),
        ("날짜가 언제예요?", "2026-03-05"),
        ("가게 이름이 뭐야?", "한빛마트"),
        ("어디에서 샀어?", "한빛마트"),
        ("부가세는?", "1,136"),
        ("영업시간은?", "09:00"),
        ("이 사진을 설명해 줘", "open"),
    ];
    for (question, expected) in cases {
        assert_eq!(answer(question, &[KOREAN]), expected, "{question}");
    }
}

#[test]
fn a_question_may_name_an_earlier_receipt() {
    assert_eq!(answer("What is the total?", &[KOREAN, ENGLISH]), "12,500원");
    assert_eq!(answer("What was the total at Corner Market?", &[KOREAN, ENGLISH]), "$23.40");
    assert_eq!(answer("What was the total at Other Market?", &[KOREAN, ENGLISH]), "open");
}
