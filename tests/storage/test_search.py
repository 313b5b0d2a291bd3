"""Recall on PostgreSQL."""

import json
import random

from fakes import Compatible


def load(damda, user, texts, name="past"):
    lines = (
        {"conversation": f"{name}{n // 50}", "id": str(n), "role": "user", "text": text}
        for n, text in enumerate(texts)
    )
    path = damda.folder / "past.jsonl"
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    damda.run("conversations", "import", path, "--user", user)


def found(damda, user, query):
    return [row["text"] for row in damda.lines("memory", "search", query, "--user", user, "--json")]


def test_keywords_are_found_in_korean_chinese_and_japanese(storage, damda):
    damda.configure(storage=storage)
    texts = {
        "비밀번호": "현관 비밀번호는 4419입니다",
        "护照": "我的护照在抽屉里",
        "予約": "レストランを予約しました",
    }
    load(damda, "u", texts.values())
    for query, text in texts.items():
        assert found(damda, "u", query)[0] == text


def test_a_large_owner_is_searched_through_pgvector_and_a_small_one_exactly(
    storage, postgres, damda, start
):
    def sql(statement):
        return postgres.sql(statement, storage["database_url"])

    damda.use(start(Compatible))
    damda.configure(
        storage=storage, memory={"embedding_model": "embedder", "max_exact_messages": 100}
    )
    # There are fewer vectors than a search asks for, and they are spread evenly, so it finds them all.
    chance, words = random.Random(1), [f"word{number}" for number in range(400)]
    filler = [" ".join(chance.sample(words, 6)) for _ in range(149)]
    load(damda, "large", ["dog ill car", *filler])
    load(damda, "small", ["dog ill", *filler[:20]])
    table = sql("SELECT tablename FROM pg_indexes WHERE indexdef LIKE '%hnsw%'")
    assert sql(f"SELECT count(*) FROM {table}") == "150"
    # No word is shared, so only meaning finds these.
    assert "dog ill car" in found(damda, "large", "puppy sick automobile")[:3]
    assert "dog ill" in found(damda, "small", "puppy sick")[:3]
    assert "dog ill car" not in found(damda, "small", "puppy sick automobile")

    sql(f"DELETE FROM {table}")
    assert not found(damda, "large", "puppy sick automobile"), "the index was not used"
    damda.configure(memory={"max_exact_messages": 1000})
    load(damda, "large", ["car dog"], "newer")
    damda.configure(memory={"max_exact_messages": 100})
    assert found(damda, "large", "automobile puppy")[0] == "car dog", (
        "what it lacks is searched too"
    )
    load(damda, "large", ["car dog"], "newer")
    assert sql(f"SELECT count(*) FROM {table}") == "1"
    damda.run("conversations", "delete", "newer0", "--user", "large")
    assert sql(f"SELECT count(*) FROM {table}") == "0"
