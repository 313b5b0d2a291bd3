"""Servers that share nothing but their three URLs."""

import copy
from concurrent.futures import ThreadPoolExecutor

from program import Damda
from server.running import ADMIN_KEY, Caller, Server


class Fleet:
    """Each server takes the configuration of `damda`, which is one more machine."""

    def __init__(self, damda):
        self.damda, self.servers = damda, []

    def start(self, count, **settings):
        """They start at the same moment."""
        self.damda.configure(**settings)
        numbers = range(len(self.servers), len(self.servers) + count)
        with ThreadPoolExecutor(count) as pool:
            self.servers += pool.map(self._start_one, numbers)
        return self.servers[-count:]

    def _start_one(self, number):
        machine = Damda(self.damda.folder / f"machine{number}")
        machine.environment = self.damda.environment | {
            "DAMDA_HOME": str(machine.home),
            "DAMDA_API_KEY": ADMIN_KEY,
        }
        machine.configure(**copy.deepcopy(self.damda.settings))
        return Server(machine)

    def callers(self, name="shop"):
        """One key, at each server."""
        key = self.damda.run("keys", "create", name).stdout.strip()
        return [Caller(server, key) for server in self.servers]

    def close(self):
        for server in self.servers:
            server.stop()
        for server in self.servers:
            assert "panicked" not in server.log and "p%40ss" not in server.log
