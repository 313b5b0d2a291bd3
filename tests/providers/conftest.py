import json
import subprocess

import pytest

from program import TARGET


@pytest.fixture
def converse():
    """Takes one step of a conversation with a provider alone: no engine, and no retries."""
    program = TARGET / "release/examples/converse"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program], env={}, text=True, **pipes) as process:

        def step(fake, text=None, **more):
            fields = fake.table() | {"model": fake.seeing, "text": text, **more}
            print(json.dumps(fields), file=process.stdin, flush=True)
            outcome = json.loads(process.stdout.readline())
            if "calls" in outcome:
                outcome["calls"] = [(name, json.loads(given)) for name, given in outcome["calls"]]
            return outcome

        yield step
