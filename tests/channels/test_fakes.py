"""Well-known client libraries work against the fakes, which keeps them honest."""

import asyncio
import io
from contextlib import closing

import discord
import pytest
import telegram
import yarl

import samples
from channels.fake_discord import Discord
from channels.fake_telegram import Telegram
from channels.network import File

PHOTO = File("cat.png", "image/png", samples.picture())


def test_python_telegram_bot_talks_to_the_fake():
    async def talk(network, chat):
        async with telegram.Bot(
            network.token, f"{network.url}/bot", f"{network.url}/file/bot"
        ) as bot:
            (update,) = await bot.get_updates()
            assert (update.message.caption, update.message.reply_to_message) == ("Look", None)
            assert (
                await (await update.message.photo[-1].get_file()).download_as_bytearray()
                == PHOTO.data
            )
            assert await bot.get_updates(offset=update.update_id + 1) == ()
            sent = await bot.send_message(chat.id, "<b>a</b> &lt;", parse_mode="HTML")
            await sent.edit_text("b")
            await bot.send_photo(chat.id, PHOTO.data)
            with pytest.raises(telegram.error.BadRequest):
                await bot.send_message(chat.id, "<b>open", parse_mode="HTML")
            network.refusals.clear()

    with closing(Telegram()) as network:
        chat = network.direct("owner")
        chat.say("Look", file=PHOTO)
        asyncio.run(talk(network, chat))
        assert [(heard.text, heard.file) for heard in chat.heard()] == [
            ("b", None),
            ("", PHOTO.data),
        ]


def test_discord_py_talks_to_the_fake_and_resumes(monkeypatch):
    async def talk(network, chat):
        quiet = discord.AllowedMentions.none()
        async with discord.Client(
            intents=discord.Intents.default(), allowed_mentions=quiet
        ) as client:
            await client.login(network.token)
            connected = asyncio.create_task(client.connect())
            await client.wait_for("connect", timeout=60)
            arriving = asyncio.create_task(client.wait_for("message", timeout=60))
            await asyncio.sleep(0)
            network.send({"op": 7, "d": None})
            network.socket = None
            chat.say("Look", file=PHOTO)
            message = await arriving
            assert (message.content, await message.attachments[0].read()) == ("Look", PHOTO.data)
            await (await message.channel.send("a")).edit(content="b")
            await message.channel.send(file=discord.File(io.BytesIO(PHOTO.data), "a.png"))
            connected.cancel()

    with closing(Discord()) as network:
        monkeypatch.setattr(discord.http.Route, "BASE", f"{network.url}/api/v10")
        monkeypatch.setattr(
            discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(network.gateway_url)
        )
        chat = network.direct("owner")
        asyncio.run(talk(network, chat))
        assert [(heard.text, heard.file) for heard in chat.heard()] == [
            ("b", None),
            ("", PHOTO.data),
        ]
        assert network.sign_ins == [2, 6]
