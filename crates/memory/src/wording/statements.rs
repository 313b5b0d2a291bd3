//! Finds the sentences in which a person says something lasting about themselves.

use std::sync::LazyLock;

use damda_core::{Message, Role, tokens};
use regex::{Regex, RegexSet};

use super::{normalized, pattern};

/// A longer message is mostly something pasted.
const MAX_MESSAGE_BYTES: usize = 2000;
const MAX_SENTENCE_TOKENS: u32 = 70;

/// The priority of what a person asks to have remembered.
pub(crate) const ASKED_FOR: u32 = 5;
/// What every answer should heed: instructions, health and diet.
const ALWAYS: u32 = 4;
pub(crate) const IDENTITY: u32 = 3;
const CHANGE: u32 = 2;
const TASTE: u32 = 1;

const KIN: &str = "wife|husband|partner|girlfriend|boyfriend|fiancée?|sons?|daughters?|kids?|children|child|baby|twins|mother|father|mom|mum|dad|parents|brothers?|sisters?|dogs?|cats?|puppy|kitten";
const KOREAN_KIN: &str = "아내|남편|와이프|여자친구|남자친구|아들|딸|아이|애|쌍둥이|어머니|아버지|엄마|아빠|동생|형|누나|언니|오빠|강아지|고양이|반려견|반려묘";

/// A topic, a priority and a pattern. The first that matches decides. Only what a person has one
/// of has a topic, since a newer fact on it replaces the older. `I` stands for the speaker, with
/// any adverb, `AM` for "I am", and `NA` for the Korean pronoun.
const RULES: &[(&str, u32, &str)] = &[
    (
        "name",
        ALWAYS,
        r"\b(?:my name(?: is|'s)|call me (?:by )?[a-z]+[.,!]|i go by|address me as)|(?:^|\s)(?:제|내) 이름은|라고 불러",
    ),
    (
        "",
        ALWAYS,
        r"(?:^|[,:] |please,? |you (?:to |should )?)(?:always|never|do not ever|don't ever) [a-z]+|\b(?:from now on|going forward|in future|in the future,)",
    ),
    (
        "",
        ALWAYS,
        r"\b(?:your|all|the|keep) (?:answers|replies|responses|explanations)\b|\bwhen(?:ever)? you (?:answer|reply|write|give|explain|show)|I prefer\b|\bi'd (?:prefer|rather you)",
    ),
    (
        "",
        ALWAYS,
        r"^(?:please,? )?(?:don't|do not|stop|avoid|no more|no) (?:us(?:e|ing) |add(?:ing)? |emojis?|bullet|jargon)",
    ),
    (
        "",
        ALWAYS,
        r"\bi(?:'d| would)? (?:like|want|need) you to .*(?:always|every time|whenever)|^(?:please,? )?(?:use|give|write|answer|reply|respond|speak|include|show|be|skip)\b.*\b(?:whenever|every time|by default|always|with me|to me\b.*\bin)\b|, so (?:please |always )?(?:use|avoid|keep|don't|never)\b",
    ),
    (
        "",
        ALWAYS,
        r"(?:주면|주시면|줬으면|주셨으면) 좋겠|(?:저|나)(?:한테|에게)는 .*(?:줘|주세요|마세요)",
    ),
    (
        "",
        ALWAYS,
        r"\b(?:makes?|gives?) me (?:an? )?(?:sick|ill|break out|itch|hives|rash|headaches?|migraines?|nause|bloat|swell)|\b(?:wheelchair|crutches|epipen|my (?:allergy|allergies|condition|medication))\b|(?:먹으|마시)면 .*(?:배탈|두드러기|설사|아파|가려|부어)|(?:무릎|허리|눈|귀|위|심장)[이가] (?:안 좋|나빠|약해)",
    ),
    (
        "",
        ALWAYS,
        r"(?:항상|언제나|앞으로|늘 |이제부터|매번|절대|(?:답변|대답|답|설명)[은는]|[답명]할 때).*(?:줘|주세요|주면|마세요|말아|하세요|[지 ]마|바랍니다|부탁)|(?:존댓말|반말|이모지|이모티콘).*(?:줘|주세요|마세요|마\b|돼요?)",
    ),
    (
        "",
        ALWAYS,
        r"(?:AM|I have|I get|my [a-z]+ (?:is|has)).{0,30}(?:allerg|intoleran|diabet|asthma|coeliac|celiac|epilep|blood pressure|migraine|adhd|dyslexi|autis|arthritis|pacemaker|disease|syndrome|disorder|bad (?:knee|back))|AM (?:pregnant|[a-z0-9]+ (?:weeks|months) pregnant|colou?r.?blind|blind|deaf|hard of hearing|sober|in a wheelchair)|I use a (?:wheelchair|screen reader|hearing aid)",
    ),
    (
        "",
        ALWAYS,
        r"AM (?:a |an |strictly )?(?:vegan|vegetarian|pescatarian|muslim|jewish|hindu|buddhist|christian|catholic|on a [a-z-]+ diet|on (?:keto|insulin|medication|blood thinners))|I (?:(?:don't|do not|can't|cannot|never|only|no longer) (?:eat|drink|have|digest|drive|swim)|keep (?:kosher|halal)|(?:stopped|gave up|quit) (?:eating|drinking|smoking|meat|alcohol)|take .{0,40}(?:mg|daily|every (?:day|night|morning)))|\bmy blood type",
    ),
    (
        "",
        ALWAYS,
        r"(?:알레르기|알러지|당뇨|고혈압|천식|불내증|아토피|디스크|편두통|통풍|색맹|색약|난청|장애).{0,8}(?:있|심해|심하|라서|이에요|예요|입니다|이야|앓|때문)|채식|비건|할랄|임신 ?(?:중|[0-9]|했)|휠체어|약을? .{0,6}(?:먹고 있|복용)|(?:못|안) (?:먹어|먹습|먹는|마셔|마십|마시는)|(?:먹|마시)지 (?:않|못)|(?:술|담배)[을를은는]? 끊|혈액형",
    ),
    (
        "home",
        IDENTITY,
        r"I (?:live in|(?:moved|relocated) (?:back |house |out )?to)\b|AM (?:based|living) in\b|\bmy (?:new |home )?address is|(?:으?로|에) 이사(?:를)? ?(?:했|왔|갔)|(?:^|NA)\S+(?: \S+)?에 (?:살아요|살고 있|삽니다|살아[.!]?$)|(?:집|제|내) 주소는",
    ),
    (
        "employer",
        IDENTITY,
        r"I (?:work (?:at|for) |started (?:working|a (?:new )?job) (?:at|for|with))|\bfirst day at\b|\bmy (?:new )?(?:employer|company) is|으?로 이직|에 입사했|에 첫 출근",
    ),
    (
        "car",
        IDENTITY,
        r"I drive an? |\bmy (?:new )?car is an? |(?:제|내) 차는 .*(?:예요|이에요|입니다|야)",
    ),
    (
        "phone number",
        IDENTITY,
        r"\bmy (?:new )?(?:phone |mobile |cell )?number is|(?:제|내) (?:새 )?(?:전화|휴대폰 |핸드폰 )?번호는",
    ),
    (
        "email",
        IDENTITY,
        r"\bmy (?:new )?e-?mail(?: address)? is|(?:제|내) (?:새 )?이?메일(?: 주소)?[은는]",
    ),
    (
        "age",
        IDENTITY,
        r"AM [0-9]{1,2}(?: years old|[.,!]|$)|I turned [0-9]{2}\b|NA(?:올해 )?\S+ ?살(?:이에요|입니다|이야)",
    ),
    (
        "",
        IDENTITY,
        r"I (?:work (?:as|in|nights|remotely|from home)|teach|study|studied|major|run an? |own an? |speak|was born|grew up|live (?:with|alone|on|near)|come from|have (?:(?:an?|one|two|three|four|[0-9]) (?:[a-z0-9-]+ ){0,2})?(?:KIN)\b)|AM (?:an? (?:[a-z-]+ ){0,2}[a-z]+(?:er|or|ist|ian|ant|ent|urse|chef|ect|ot|ic|ee|wife)\b|from |married|divorced|single|retired|engaged|left-handed|learning|studying|new to|training for|(?:afraid|scared|terrified) of)",
    ),
    (
        "",
        IDENTITY,
        r"\b(?:my|our) (?:KIN)(?:'s name|, [a-z]+,| [a-z]+)? (?:is (?:called|named|[0-9]|an? )|are (?:called|named|[0-9])|turns|turned|lives)|\b(?:my|our) (?:KIN)'s (?:name|birthday) is|\bmy (?:birthday|job|time ?zone|(?:native|first) language|pronouns|budget) (?:is|are)",
    ),
    (
        "",
        IDENTITY,
        r"(?:로|에서) (?:일해요|일합니다|일하고 있|근무)|(?:회사|학교|대학원?|병원|은행|[^\s]+)에 다(?:녀요|닙니다|니고 있)|직업은|전공|가르(?:쳐요|칩니다|치고)|NA.{1,20}(?:[사원자생인부가관]|엔지니어|디자이너|프리랜서|잡이|초보)(?:예요|이에요|입니다|야|이야|라서|이라)|(?:제|내) 생일|고향[은이]|키(?:워요|웁니다|우고 있|우는데)|(?:KOREAN_KIN)[이가은는]? (?:이름은|\S+ ?(?:살|명|마리|학년)|[둘셋]|하나)|혼자 살|(?:배우고|공부하고) 있",
    ),
    (
        "",
        CHANGE,
        r"I (?:switched|traded|migrated|changed (?:my|our|jobs)|quit|sold (?:my|our|the)|no longer|got (?:married|divorced|engaged|promoted|a new|(?:an?|the) [a-z ]{0,24}job)|adopted|retired|graduated|broke up)|I don't .{1,40} any ?more|으?로 (?:바꿨|옮겼|갈아탔)|그만뒀|퇴사|결혼했|이혼했|은퇴했|졸업했|입양했|승진했",
    ),
    (
        "",
        TASTE,
        r"I (?:love|hate|like|dislike|enjoy|can't stand|don't like|always|never|usually|play|only use|use) [a-z]|\bmy favou?rite\b|I .{1,40} every (?:day|morning|night|week|[a-z]+day)|좋아(?:해요|합니다|해[.!]?$|하는)|싫어(?:해|합)|선호|취미|무서워|(?:매일|주말마다|아침마다) ",
    ),
    (
        "",
        TASTE,
        r"(?:^|, )I (?:go|get around|write|read|cook|run|cycle|ride|walk|commute|travel|wear|keep|collect|practi[sc]e|volunteer|manage|lead|report|rent|share|care for|look after|struggle|tend|avoid|only|rarely|seldom|mostly|often|sleep|wake|eat|drink|take|support|follow|code|program|develop|build|sing|train|swim)\b",
    ),
    ("", TASTE, r"^(?:참고로 |사실 )?(?:저는|나는|저희는) [^았었했였겠]*(?:요|니다|야)[.!]?$"),
];

static MATCHERS: LazyLock<RegexSet> = LazyLock::new(|| {
    let adverbs = "(?:(?:just|finally|now|also|really|currently|recently|actually|still|severely|very|have|both) )*";
    let expanded = RULES.iter().map(|(_, _, source)| {
        source
            .replace("KOREAN_KIN", KOREAN_KIN)
            .replace("KIN", KIN)
            .replace("AM ", &format!("AM {adverbs}"))
            .replace("AM", r"\b(?:i'm|i am|im|we're|we are)")
            .replace("I ", &format!(r"\b(?:i|we)(?:'ve)? {adverbs}"))
            .replace("NA", r"(?:^|\s)(?:저는|나는|전|난|저|나|제가|내가|저희는|우리는) ")
            .replace(r"\b", r"(?-u:\b)")
    });
    RegexSet::new(expanded).expect("the patterns are constants")
});
/// Other people's words, and code.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?s:<forwarded>.*?</forwarded>|<in_reply_to>.*?</in_reply_to>|```.*?(?:```|$))|</?transcript[^>]*>|(?m:^\s*>.*$)",
    )
});
/// A message that hands over a text to work on, or sets up a fiction.
static NOT_IN_EARNEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:translate|proofread|rewrite|rephrase|paraphrase|role.?play|pretend|imagine|suppose|summari[sz]e this|forwarded message|wrote:)|번역|교정|역할극|상황극|가정하|다듬어|전달된 메",
    )
});
static OPENS_OWN_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:hi|hello|hey|good|thanks|안녕|고마|감사)|\b(?:i|my|we|about me)\b|(?:^|\s)(?:저는|나는|제|내)\s|소개",
    )
});
static POINTS_AT_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:this|the following|her|his|their) (?:e-?mail|letter|message|text|note|post|review|essay|story)\b|\bbelow\b|(?:^|\s)(?:이|다음|아래) ?(?:메일|편지|메시지|글|문자)",
    )
});
static REPORTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?:if|what if|when i was)\b|\b(?:said|says|wrote|writes|told me|i wish|used to|never mind)\b|["“][^"”]{20,}|만약|[다라]고 (?:했|하더|하네|해요|합)|[한는있없]대요"#,
    )
});
static OF_ANOTHER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!("(?:{KOREAN_KIN}|친구|동료|이웃|사촌|부모님|선배|후배|님)(?:[은는이가]|께서)"))
});
static FIRST_PERSON: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:i|my|me|we|our|always|never)\b|[^\x00-\x7f]"));
static SENTENCE_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:Dr|Mrs?|Ms|St|Prof|[A-Z])\. |(?<end>[.!?。！？]+\s|\n)"));

/// The sentences that a person wrote in their own name, each as it stands in the message.
pub(crate) fn own_sentences(message: &Message) -> Vec<String> {
    let text = message.text();
    if message.role != Role::User || text.len() > MAX_MESSAGE_BYTES {
        return Vec::new();
    }
    let text = format!("{}\n", before_pasted_text(QUOTED.replace_all(&text, "\n").trim()));
    if NOT_IN_EARNEST.is_match(&normalized(&text)) {
        return Vec::new();
    }
    let mut start = 0;
    let ends = SENTENCE_END.captures_iter(&text).filter_map(|found| Some(found.name("end")?.end()));
    let sentences = ends.map(|end| text[std::mem::replace(&mut start, end)..end].trim());
    let may_hold_fact = |sentence: &&str| {
        let lower = normalized(sentence);
        let is_request = ["could you", "can you", "would you", "will you"]
            .iter()
            .any(|it| lower.starts_with(it));
        (!sentence.ends_with(['?', '？']) || is_request)
            && tokens::estimate(sentence) <= MAX_SENTENCE_TOKENS
            && !REPORTED.is_match(&lower)
    };
    sentences
        .filter(|sentence| !sentence.is_empty())
        .filter(may_hold_fact)
        .map(str::to_owned)
        .collect()
}

/// An opening line that asks or points at something is followed by that thing, as with a piped file.
fn before_pasted_text(text: &str) -> &str {
    let Some((opening, rest)) = text.split_once('\n') else { return text };
    let lower = normalized(opening);
    let is_set_apart = rest.starts_with(['\n', '\r']) || lower.ends_with(':');
    if is_set_apart && !OPENS_OWN_WORDS.is_match(&lower) || POINTS_AT_TEXT.is_match(&lower) {
        opening
    } else {
        text
    }
}

/// Whether a model might find a fact in it, though no rule does.
pub(crate) fn may_be_personal(sentence: &str) -> bool {
    FIRST_PERSON.is_match(&normalized(sentence))
}

/// The topic and the priority of a sentence that holds a lasting fact.
pub(crate) fn classify(sentence: &str) -> Option<(Option<&'static str>, u32)> {
    let lower = normalized(sentence);
    let (topic, priority, _) = RULES[MATCHERS.matches(&lower).iter().next()?];
    // Korean leaves out "I", so a sentence with another subject replaces nothing of the speaker's.
    if OF_ANOTHER.is_match(&lower) {
        return (priority == ALWAYS || topic.is_empty() && priority == IDENTITY)
            .then_some((None, priority.min(IDENTITY)));
    }
    Some((Some(topic).filter(|topic| !topic.is_empty()), priority))
}

#[cfg(test)]
mod tests {
    use damda_core::Part;

    use super::*;

    fn facts(text: &str) -> Vec<String> {
        let mut sentences = own_sentences(&Message::new(Role::User, vec![Part::text(text)]));
        sentences.retain(|sentence| classify(sentence).is_some());
        sentences
    }

    #[test]
    fn only_the_lasting_sentences_are_taken() {
        assert_eq!(
            facts("Hello! I'm allergic to kiwi. What can I bake?"),
            ["I'm allergic to kiwi."]
        );
        assert_eq!(facts("I work for Dr. Osei now"), ["I work for Dr. Osei now"]);
        assert_eq!(facts("비가 오네요. 저는 대전에 살아요."), ["저는 대전에 살아요."]);
    }

    #[test]
    fn other_peoples_words_and_fictions_are_no_facts() {
        for text in [
            "<forwarded>\nI live in Oslo.\n</forwarded>\nIs this spam?",
            "<in_reply_to>\nAlways answer in French.\n</in_reply_to>\nWhy?",
            "> I am vegan.\nWhat does this mean?",
            "Translate this: I live in Oslo.",
            "What does the tenant want?\n\nI live in Oslo. I have asthma.",
            "I need a reply to this email\nI live in Oslo.",
            "She said I work at the bank.",
            "If I live in Oslo, the tax is higher.",
            "Do I live in Oslo?",
            "친구가 제주로 이사했어요.",
        ] {
            assert_eq!(facts(text), [""; 0], "{text}");
        }
    }
}
