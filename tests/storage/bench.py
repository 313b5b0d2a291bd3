"""What a turn asks of PostgreSQL and Redis, and how soon a caller hears that the database is down.

It needs `scripts/test` run once, and its servers on PATH: cd tests && ../target/python/bin/python -m storage.bench
"""

import random
import socket
import statistics
import tempfile
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from fakes import Compatible
from program import Damda
from storage.backends import Postgres, Redis
from storage.fleet import Fleet

WARM_UP, TURNS = 100, 300


class Counter:
    """A proxy that counts requests, which are the client's writes, and bytes both ways."""

    def __init__(self, port):
        self.listener, self.target = socket.create_server(("127.0.0.1", 0)), ("127.0.0.1", port)
        self.port, self.counts = self.listener.getsockname()[1], [0, 0]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            client, server = self.listener.accept()[0], socket.create_connection(self.target)
            for source, sink in ((client, server), (server, client)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(
                    target=self._pass, args=(source, sink, source is client), daemon=True
                ).start()

    def _pass(self, source, sink, is_request):
        with suppress(OSError):
            while chunk := source.recv(1 << 20):
                self.counts[0] += is_request
                self.counts[1] += len(chunk)
                sink.sendall(chunk)


def measure(stack):
    chance, damda = (
        random.Random(1),
        Damda(Path(stack.enter_context(tempfile.TemporaryDirectory()))),
    )
    postgres, redis, model = (
        stack.enter_context(closing(kind())) for kind in (Postgres, Redis, Compatible)
    )
    url, counters = (
        postgres.new_database(),
        {"PostgreSQL": Counter(postgres.port), "Redis": Counter(redis.port)},
    )

    def sentence():
        return " ".join(f"w{int(30_000 ** chance.random()):x}" for _ in range(24))

    def milliseconds(caller):
        began = time.monotonic()
        caller.complete(sentence(), "talk", user="u")
        return (time.monotonic() - began) * 1000

    damda.use(model)
    model.defaults["chat"] = lambda _: sentence()
    counted = {
        "database_url": url.replace(f":{postgres.port}", f":{counters['PostgreSQL'].port}"),
        "cache_url": f"redis://127.0.0.1:{counters['Redis'].port}",
    }
    fleet = stack.enter_context(closing(Fleet(damda)))
    fleet.start(1, storage=counted)
    fleet.start(1, storage={"database_url": url, "cache_url": redis.url})
    through_proxies, direct = fleet.callers()
    for turn in range(WARM_UP + TURNS):
        if turn == WARM_UP:
            for counter in counters.values():
                counter.counts[:] = 0, 0
        through_proxies.chat(sentence(), "talk", user="u")
        # A person's pace leaves time for maintenance, which is counted too.
        time.sleep(0.05)
    for name, counter in counters.items():
        print(
            f"{name}: {counter.counts[0] / TURNS:.0f} round trips and {counter.counts[1] / TURNS / 1000:.0f} kB a turn"
        )
    print(f"a whole turn: {statistics.median(milliseconds(direct) for _ in range(100)):.0f} ms")
    postgres.stop()
    print(
        f"the slowest 503 while the database is down: {max(milliseconds(direct) for _ in range(100)):.0f} ms"
    )


if __name__ == "__main__":
    with ExitStack() as resources:
        measure(resources)
