"""From a token to a first answer, by `damda init` and the steps that it names."""

import re
import tomllib

import pytest

from channels.network import on
from program import ROOT
from server.running import Server

KINDS = "telegram discord slack matrix email whatsapp line qq dingtalk lark"


@on("slack")
def test_init_adds_a_channel_that_answers(network, model, damda):
    path = damda.home / "config.toml"
    before, damda.environment["BOT_TOKEN"] = path.read_text(), network.token
    damda.run("init", "--channel", "Slack", typed=f"\n$BOT_TOKEN\n{network.app_token}\n")
    assert path.read_text().startswith(before) and network.token not in path.read_text()
    assert "already has" in damda.run("init", "--channel", "slack", status=2).stderr
    assert "`line`" in damda.run("init", "--channel", "lien", status=2).stderr
    path.write_text(f'{path.read_text()}base_url = "{network.table()["base_url"]}"\n')
    damda.run("doctor", "channels")
    server = Server(damda)
    try:
        network.attach(server)
        chat = network.direct("owner")
        chat.say("Hello")
        damda.run("people", "approve", re.search(r"[A-Z2-9]{8}", chat.wait("code")[0].text)[0])
        chat.say("Again")
        chat.wait("re Again")
    finally:
        server.stop()


@pytest.mark.parametrize("kind", KINDS.split())
def test_init_asks_for_the_settings_that_the_manuals_page_shows(damda, kind):
    damda.run("init", "--force", typed=f"local\nen\n{kind}\n" + "https://example.org\n" * 5)
    table = tomllib.loads((damda.home / "config.toml").read_text())["channels"][kind]
    page = (ROOT / f"docs/channels/{kind}.md").read_text().replace("client_", "app_")
    assert table and all(re.search(rf"\b{setting}(_env)? = ", page) for setting in table)
