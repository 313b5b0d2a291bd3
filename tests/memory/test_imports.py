"""Other products' exports are imported with their dates and speakers."""

import json

import pytest

from documents.files import archive

FIRST, SECOND = "저는 춘천에 살아요.\n둘째 줄: 끝", "I live in Oslo."
LOGS = {
    "kakao-windows.txt": (
        "나 님과 카카오톡 대화\n저장한 날짜 : 2025-03-20 10:00:00\n\n"
        "--------------- 2025년 3월 14일 금요일 ---------------\n"
        "[가] [오후 3:05] {}\n[나] [오후 3:06] {}\n"
    ),
    "kakao-android.txt": (
        "나 님과 카카오톡 대화\n저장한 날짜 : 2025년 3월 20일 오전 10:00\n\n\n2025년 3월 14일 오후 3:05\n"
        "2025년 3월 14일 오후 3:05, 가 : {}\n2025년 3월 14일 오후 3:06, 나 : {}\n"
    ),
    "kakao-ios.txt": (
        "Talk_2025.3.20 10:00-1.txt\n저장한 날짜 : 2025. 3. 20. 오전 10:00\n\n2025년 3월 14일 금요일\n"
        "2025. 3. 14. 오후 3:05: 나님이 들어왔습니다.\n2025. 3. 14. 오후 3:05, 가 : {}\n"
        "2025. 3. 14. 15:06, 나 : {}\n\n2025년 3월 15일 토요일\n"
    ),
    "kakao-english.txt": "March 14, 2025 at 3:05 PM, 가 : {}\nMar 14, 2025 15:06, 나 : {}\n",
    "kakao-mac.csv": 'Date,User,Message\n2025-03-14 15:05:00,"가","{}"\n2025-03-14 15:06:00,"나","{}"\n',
    "whatsapp-us.txt": (
        "3/14/25, 3:04\u202fPM - Messages are end-to-end encrypted.\n"
        "3/14/25, 3:05\u202fPM - 가: {}\n3/14/25, 3:06\u202fPM - 나: {}\n"
    ),
    "whatsapp-de.txt": "14.03.25, 15:05 - 가: {}\n14.03.25, 15:06 - 나: {}\n",
    "whatsapp-ios.txt": "[14/03/2025, 15:05:00] 가: {}\n\u200e[14/03/2025, 15:06:00] 나: {}\n",
}


def imported(damda, name, data, *options):
    (damda.folder / name).write_bytes(data)
    damda.run("conversations", "import", name, *options)
    assert "Imported 0 " in damda.run("conversations", "import", name, *options).stdout
    lines = damda.lines("conversations", "export")
    return [(it["role"], it.get("name"), it["text"], it["created_at"]) for it in lines]


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("form", ["plain", "windows", "zip"])
def test_a_chat_apps_log_keeps_its_times_and_speakers(damda, name, form):
    text = LOGS[name].format(FIRST, SECOND)
    data = {
        "plain": text.encode(),
        "windows": text.replace("\n", "\r\n").replace("\r\n둘째", "\n둘째").encode("utf-8-sig"),
        "zip": archive({"photo.jpg": b"\xff", name: text}),
    }[form]
    assert imported(damda, name, data, "--me", "가") == [
        ("user", None, FIRST, "2025-03-14T06:05:00Z"),
        ("user", "나", SECOND, "2025-03-14T06:06:00Z"),
    ]
    assert [it["text"] for it in damda.lines("memory", "show", "--json")] == ["저는 춘천에 살아요."]


def test_a_date_that_reads_two_ways_is_asked_about(damda):
    (damda.folder / "a.txt").write_text("01/02/2025, 10:00 - A: Hi\n")
    error = damda.run("conversations", "import", "a.txt", status=1).stderr
    assert "2025-02-01 or 2025-01-02" in error and "--date-order" in error
    rows = imported(damda, "a.txt", b"01/02/2025, 10:00 - A: Hi\n", "--date-order", "day")
    assert rows[0][3] == "2025-02-01T01:00:00Z"


def node(parent, role, text, secs):
    content = {"content_type": "text", "parts": [text]}
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "content": content, "create_time": secs},
    }


def test_chatgpts_export_follows_the_current_branch(damda):
    mapping = {
        "root": {"parent": None, "message": None},
        "s": node("root", "system", "Hidden", None),
        "q": node("s", "user", "I'm vegan.", 1741932300.0),
        "old": node("q", "assistant", "Discarded", 1741932400.0),
        "new": node("q", "assistant", "Kept", 1741932360.0),
    }
    threads = [{"title": "Food", "id": "c1", "mapping": mapping, "current_node": "new"}]
    data = archive({"chat.html": "<p>", "conversations.json": json.dumps(threads)})
    assert imported(damda, "export.zip", data) == [
        ("user", None, "I'm vegan.", "2025-03-14T06:05:00Z"),
        ("assistant", None, "Kept", "2025-03-14T06:06:00Z"),
    ]
    assert len(damda.lines("memory", "show", "--json")) == 1


def test_claudes_export_follows_the_newest_branch_without_its_reasoning(damda):
    def message(uuid, parent, sender, text, minute):
        blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
        at = f"2025-03-14T06:0{minute}:00.000000Z"
        fields = {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "created_at": at}
        return fields | {"text": f"Hm. {text}", "content": blocks, "attachments": [], "files": []}

    messages = [
        message("q", "none", "human", "Hi", 1),
        message("old", "q", "assistant", "Discarded", 2),
        message("new", "q", "assistant", "Kept", 3),
    ]
    data = json.dumps([{"uuid": "c1", "name": "Talk", "chat_messages": messages}]).encode()
    assert [row[2] for row in imported(damda, "conversations.json", data)] == ["Hi", "Kept"]


def test_a_bad_line_after_many_batches_leaves_nothing(damda):
    line = {"conversation": "c", "role": "user", "text": "Hi"}
    lines = [json.dumps(line | {"id": str(number)}) for number in range(2500)]
    (damda.folder / "a.jsonl").write_text("\n".join([*lines, lines[0].replace("Hi", "Ho")]))
    assert "line 2501" in damda.run("conversations", "import", "a.jsonl", status=1).stderr
    assert damda.lines("conversations", "export") == []
