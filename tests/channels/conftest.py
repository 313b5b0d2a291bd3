from contextlib import closing

import pytest

from channels import mail, synapse
from channels.encrypted import EncryptedMatrix
from channels.fake_dingtalk import DingTalk
from channels.fake_discord import Discord
from channels.fake_lark import Lark
from channels.fake_line import Line
from channels.fake_qq import Qq
from channels.fake_slack import Slack
from channels.fake_telegram import Telegram
from channels.fake_whatsapp import WhatsApp
from fakes import Compatible
from server.running import Server


@pytest.fixture(scope="session")
def homeserver(tmp_path_factory):
    with synapse.homeserver(tmp_path_factory.mktemp("synapse")) as url:
        yield url


@pytest.fixture(scope="session")
def dovecot():
    with mail.dovecot() as found:
        yield found


NETWORKS = "telegram discord slack matrix matrix-encrypted email whatsapp line qq dingtalk lark"


@pytest.fixture(params=NETWORKS.split())
def network(request, damda, tmp_path):
    makers = {
        "telegram": Telegram,
        "discord": Discord,
        "whatsapp": WhatsApp,
        "slack": Slack,
        "line": Line,
        "qq": Qq,
        "dingtalk": DingTalk,
        "lark": Lark,
        "matrix": lambda: synapse.Matrix(request.getfixturevalue("homeserver")),
        "matrix-encrypted": lambda: EncryptedMatrix(
            request.getfixturevalue("homeserver"), tmp_path
        ),
        "email": lambda: mail.Email(*request.getfixturevalue("dovecot")),
    }
    with closing(makers[request.param]()) as made:
        if request.param == "email":
            damda.environment["SSL_CERT_FILE"] = str(made.authority)
        yield made


@pytest.fixture
def model(start, damda):
    """It answers with the last line that it is sent."""
    fake = start(Compatible)
    fake.describe_apart()
    damda.use(fake)
    fake.defaults["chat"] = lambda call: "re " + call.text.splitlines()[-1]
    return fake


@pytest.fixture
def bot(network, model, damda):
    """Starts the server, with `owner` as its administrator, and waits until it listens."""
    started = []

    def start_one(table=None, **settings):
        table = network.table() | {"admins": [network.id_of("owner")]} | (table or {})
        damda.configure(channels={network.name: table})
        damda.configure(**network.settings | settings)
        started.append(Server(damda))
        network.attach(started[-1])
        return started[-1]

    yield start_one
    for server in started:
        server.stop()
        assert "panicked" not in server.log and network.token not in server.log
        assert "access-token-" not in server.log
