"""Starts PostgreSQL, PgBouncer, Redis and SeaweedFS on loopback.

`python -m storage.backends COMMAND...` runs a command with DAMDA_TEST_POSTGRES naming such a server.
"""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import botocore.session
import trustme
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from channels.network import is_open
from program import missing
from server.running import fixed_port, until

# PostgreSQL refuses to run as root.
IS_ROOT = os.geteuid() == 0
ACCOUNT = {"user": "nobody"} if IS_ROOT else {}
PASSWORD = "p@ss/word"
S3_KEYS = {"AWS_ACCESS_KEY_ID": "tests", "AWS_SECRET_ACCESS_KEY": "the-tests-secret"}


def program(name, package):
    return shutil.which(name) or missing(f"{name} (conda-forge has it as {package})")


class Backend:
    stop_signal, account = signal.SIGKILL, None

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(dir="/tmp" if IS_ROOT else None))
        self.port, self.process, self.numbers = fixed_port(), None, itertools.count()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, cwd=self.folder, **(self.account or {})
            )
        until(lambda: self.process.poll() is not None or self.is_ready(), 120)
        assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]

    def is_ready(self):
        return is_open(self.port)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Backend):
    # No checkpoint is made, as in a crash.
    stop_signal, account = signal.SIGQUIT, ACCOUNT

    def __init__(self, *settings):
        initdb, self.psql = (
            program("initdb", "postgresql and pgvector"),
            program("psql", "postgresql"),
        )
        super().__init__()
        authority, self.authority = trustme.CA(), self.folder / "authority.pem"
        authority.cert_pem.write_to_path(self.authority)
        pair, secret = self.folder / "pair.pem", self.folder / "password"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pair)
        pair.chmod(0o600)
        secret.write_text(PASSWORD)
        for path in [self.folder, pair, secret] * IS_ROOT:
            shutil.chown(path, "nobody")
        options = [
            "-U",
            "damda",
            "-A",
            "scram-sha-256",
            "--pwfile",
            secret,
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(
            [initdb, "-D", "data", *options],
            check=True,
            capture_output=True,
            cwd=self.folder,
            **ACCOUNT,
        )
        settings += (
            "listen_addresses=127.0.0.1",
            f"port={self.port}",
            "unix_socket_directories=",
            "max_connections=300",
        )
        settings = ("ssl=on", f"ssl_cert_file={pair}", f"ssl_key_file={pair}", *settings)
        self.command = [
            Path(initdb).with_name("postgres"),
            "-D",
            "data",
            *(f"--{one}" for one in settings),
        ]
        self.url = f"postgres://damda:p%40ss%2Fword@127.0.0.1:{self.port}"
        self.start()

    def is_ready(self):
        with suppress(subprocess.CalledProcessError):
            return is_open(self.port) and self.sql("SELECT 1")

    def sql(self, statement, url=None):
        command = [self.psql, "-XAtq", "-c", statement, url or f"{self.url}/postgres"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def new_database(self):
        name = f"database{next(self.numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


class PgBouncer(Backend):
    """In transaction mode, with fewer connections to the database than it has clients."""

    account = ACCOUNT

    def __init__(self, postgres, *settings):
        found = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        self.command = [found or missing("pgbouncer"), "pgbouncer.ini"]
        super().__init__()
        lines = [
            "[databases]",
            f"* = host=127.0.0.1 port={postgres.port}",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = scram-sha-256",
            "auth_file = users",
            "pool_mode = transaction",
            "default_pool_size = 3",
            "server_round_robin = 1",
            *settings,
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines))
        (self.folder / "users").write_text(f'"damda" "{PASSWORD}"\n')
        if IS_ROOT:
            shutil.chown(self.folder, "nobody")
        self.start()


class Redis(Backend):
    def __init__(self):
        server, self.client = (
            program("redis-server", "redis-server"),
            program("redis-cli", "redis-server"),
        )
        super().__init__()
        self.command = [server, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.start()

    def ask(self, *words):
        command = [self.client, "-p", str(self.port), *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


class S3(Backend):
    def __init__(self):
        weed = program("weed", "seaweedfs")
        super().__init__()
        key, secret = S3_KEYS.values()
        identity = {
            "name": "tests",
            "credentials": [{"accessKey": key, "secretKey": secret}],
            "actions": ["Admin"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [
            f"{part}.port{kind}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        ports = {self.port: None}
        while len(ports) < len(names):
            ports[fixed_port()] = None
        self.command = [
            weed,
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
        ]
        self.command += [
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            "-master.peers=none",
            "-volume.minFreeSpace=0",
        ]
        self.command += [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
        self.variables = S3_KEYS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}"}
        self.client = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=self.variables["AWS_ENDPOINT_URL"],
            aws_access_key_id=key,
            aws_secret_access_key=secret,
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )
        self.start()

    def is_ready(self):
        with suppress(BotoCoreError, ClientError):
            with suppress(ClientError):
                self.client.create_bucket(Bucket="media")
            return self.client.put_object(Bucket="media", Key="ready", Body=bytes(10_000))

    def new_prefix(self):
        return f"s3://media/the prefix/{next(self.numbers)}"

    def keys(self, url):
        found = self.client.list_objects_v2(
            Bucket="media", Prefix=url.removeprefix("s3://media/") + "/"
        )
        return [entry["Key"] for entry in found.get("Contents", [])]


if __name__ == "__main__":
    if not shutil.which("initdb"):
        sys.exit(subprocess.call(sys.argv[1:]))
    with closing(Postgres()) as postgres:
        sys.exit(
            subprocess.call(sys.argv[1:], env=os.environ | {"DAMDA_TEST_POSTGRES": postgres.url})
        )
