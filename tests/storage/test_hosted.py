"""Databases and buckets as they are sold: behind a pooler, and with libpq's URLs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from server.running import until, with_file
from storage.backends import PgBouncer, Postgres
from storage.test_operation import checks


@pytest.mark.parametrize(
    "setting", ["", "ignore_startup_parameters = options"], ids=["refusing", "ignoring"]
)
def test_servers_work_through_a_pooler_in_transaction_mode(
    setting, fleet, storage, postgres, damda
):
    with closing(PgBouncer(postgres, setting)) as pooler:
        url = storage["database_url"].replace(f":{postgres.port}", f":{pooler.port}")
        memory = {"max_recent_messages": 4, "embedding_model": "embedder", "max_exact_messages": 5}
        limits = {"daily_tokens": 10**9}
        fleet.start(
            2,
            storage={"database_url": url, "max_owner_bytes": 10**9, "retention_days": 9},
            memory=memory,
            limits=limits,
        )
        one, two = fleet.callers()

        def talk(user):
            texts = ["I live in Busan."] + [
                f"A note at \0\x01 \\x00 '{user}' {number}" for number in range(8)
            ]
            one.chat(with_file(b"The code is QX7.", "a.txt"), "c", user=user)
            for number, text in enumerate(texts):
                (one, two)[number % 2].chat(text, "c", f"k{number}", user=user)
            asked = [row["text"] for row in one.messages("c", user=user) if row["role"] == "user"]
            assert asked[1:] == texts
            assert "QX7" in str(two.get("/api/memory/search", q="code", user=user))
            until(lambda: one.get("/api/memory/facts", user=user)["data"])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(talk, "abcd"))
        assert one.request("DELETE", "/api/users/a").status_code == 204
        assert [row["user"] for row in two.get("/api/users")["data"]] == list("bcd")
        assert one.get("/api/usage")["data"]
        assert "through a pooler" in checks(damda)["Database"]
        # Other clients of the pooler get none of Damda's settings.
        assert {postgres.sql("SHOW enable_seqscan", url) for _ in range(6)} == {"on"}
        assert not [
            server.log
            for server in fleet.servers
            if '"WARN"' in server.log or '"ERROR"' in server.log
        ]


def test_sslmode_is_read_as_libpq_reads_it_but_never_checks_less(postgres, damda):
    def database_is(server, query, status=0):
        damda.configure(
            storage={"database_url": f"{server.new_database()}?{query}"},
            memory={"embedding_model": "none"},
        )
        return checks(damda, status)["Database"]

    for mode in ("prefer", "allow"):
        assert "over TLS" in database_is(postgres, f"sslmode={mode}")
    neon = f"sslmode=require&channel_binding=require&sslrootcert={postgres.authority}"
    assert "over TLS" in database_is(postgres, neon)
    assert "certificate" in database_is(postgres, "sslmode=require", 1)
    assert "sslmode must be" in database_is(postgres, "sslmode=sure", 1)
    with closing(Postgres("ssl=off")) as plain:
        assert "without TLS" in database_is(plain, "sslmode=prefer")
        assert "TLS" in database_is(plain, "sslmode=require", 1)
        assert "certificate" in database_is(
            postgres, f"sslmode=prefer&sslrootcert={plain.authority}", 1
        )
