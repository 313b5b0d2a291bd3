"""How much memory does each channel add to an idle server?

It needs Linux, and `scripts/test` run once:
cd tests && ../target/python/bin/python -m channels.bench_idle
"""

import re
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from channels.fake_dingtalk import DingTalk
from channels.fake_lark import Lark
from channels.fake_qq import Qq
from channels.fake_whatsapp import WhatsApp
from fakes import Compatible
from program import Damda
from server.running import Server

RUNS, IDLE_SECS = 3, 3
# All that is resident, and the part of it that is not the program's own file.
FIELDS = ("VmRSS", "RssAnon")


def resident_mb(*kinds):
    with ExitStack() as stack:
        damda = Damda(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        damda.configure(memory={"embedding_model": "none"})
        damda.use(stack.enter_context(closing(Compatible())))
        networks = [stack.enter_context(closing(kind())) for kind in kinds]
        damda.configure(channels={network.name: network.table() for network in networks})
        server = Server(damda)
        stack.callback(server.stop)
        for network in networks:
            network.attach(server)
        time.sleep(IDLE_SECS)
        status = Path(f"/proc/{server.process.pid}/status").read_text()
    return [int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6 for field in FIELDS]


def median_mb(*kinds):
    runs = [resident_mb(*kinds) for _ in range(RUNS)]
    return list(map(statistics.median, zip(*runs, strict=True)))


if __name__ == "__main__":
    alone, every = median_mb(), (WhatsApp, Qq, DingTalk, Lark)
    print(f"no channel: {alone[0]:.1f} MB")
    for kinds in [*([kind] for kind in every), every]:
        whole, private = (
            now - before for now, before in zip(median_mb(*kinds), alone, strict=True)
        )
        names = ", ".join(kind.name for kind in kinds)
        print(f"{names}: {whole:+.1f} MB, of which {private:.1f} MB is not code")
