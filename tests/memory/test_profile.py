"""People see and steer their profile, from the command line, a chat and the API."""

import json

from server.running import refusal, said, until


def system_of(upstream):
    return "\n".join(part.text for part in upstream.chats[-1].system)


def test_a_fact_reaches_later_prompts_until_it_is_forgotten(damda, upstream):
    upstream.script("No sesame, then.")
    damda.ask("-c", "a", "Good morning. I'm allergic to sesame.")
    report = damda.ask("-c", "b", "Suggest a snack.")["report"]
    [fact] = damda.lines("memory", "show", "--json")
    assert "I'm allergic to sesame." in system_of(upstream) and report["facts"] == [fact["id"]]
    assert (fact["conversation"], fact["state"]) == ("a", "current")

    damda.run("memory", "forget", fact["id"])
    damda.ask("-c", "a", "What am I allergic to?")
    assert "sesame" not in upstream.chats[-1].text and "Good morning." in upstream.chats[-1].text
    stored = b"".join(path.read_bytes() for path in damda.home.rglob("*") if path.is_file())
    assert b"sesame" not in stored and "sesame" not in damda.run("conversations", "export").stdout
    assert "no fact or message" in damda.run("memory", "forget", fact["id"], status=1).stderr


def test_a_chat_remembers_and_an_export_keeps_it(damda, upstream):
    shown = damda.chat("/remember The cellar key hangs by the stove", "/memory").stdout
    [fact] = damda.lines("memory", "show", "--json")
    assert f"{fact['id']} [" in shown and not upstream.chats
    (damda.folder / "all.jsonl").write_text(damda.run("conversations", "export").stdout)

    assert "erased" in damda.chat(f"/memory forget {fact['id']}").stdout
    assert damda.lines("memory", "show", "--json") == []
    damda.run("conversations", "delete", fact["conversation"])
    damda.run("conversations", "import", "all.jsonl")
    assert damda.lines("memory", "show", "--json") == [fact]


def test_the_summary_model_chooses_facts_at_a_cost_that_is_recorded(damda, upstream):
    damda.configure(summary_model=f"{upstream.name}/{upstream.blind}")
    upstream.script("Fine.", json.dumps([{"line": 2, "topic": "pets"}]))
    damda.ask("I love jazz. Our tortoise hibernates.")
    assert [it["text"] for it in damda.lines("memory", "show", "--json")] == [
        "Our tortoise hibernates."
    ]
    assert upstream.blind in damda.run("usage").stdout


def test_each_user_of_the_api_has_a_profile_and_an_edit_removes_a_fact(app, upstream):
    def facts(user):
        return app.get("/api/memory/facts", user=user)["data"]

    app.chat(said("I live in Porto."), "trip", user="one")
    until(lambda: facts("one"))
    added = app.post("/api/memory/facts?user=one", {"text": "I cook for four."}).json()["id"]
    app.chat(said("Plan dinner."), "food", user="one")
    assert "Porto" in system_of(upstream) and "for four" in system_of(upstream)
    for stranger in [{"user": "two"}, {}]:
        app.chat(said("Plan dinner."), "food", **stranger)
        assert "<profile>" not in upstream.chats[-1].text
    refusal(app.request("DELETE", f"/api/memory/facts/{added}?user=two"), 404)
    refusal(app.post("/api/memory/facts", {"text": " "}), 400)

    edit = {"text": "Tell me of Porto.", "replaces": facts("one")[0]["message"]}
    assert app.post("/api/conversations/trip/messages?user=one", edit).ok
    [fact] = facts("one")
    path = f"/api/conversations/remembered/messages/{fact['message']}?user=one"
    assert app.request("DELETE", path).status_code == 204 and facts("one") == []
