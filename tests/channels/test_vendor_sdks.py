"""The vendors' own SDKs work against the fakes, so that adapter and fake cannot share a misreading."""

import asyncio
import io
import json
import queue
import uuid
from contextlib import closing, suppress
from dataclasses import fields

import dingtalk_stream
import httpx
import lark_oapi
import pytest
import pywa
from lark_oapi.api.cardkit import v1 as cardkit
from lark_oapi.api.im import v1 as im
from linebot.v3 import WebhookParser, messaging
from qqbot_agent_sdk import api_client, dto, event_parser, media_loader, websocket
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.response import SocketModeResponse
from slack_sdk.socket_mode.websockets import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

import samples
from channels import fake_line
from channels.fake_dingtalk import TOPIC, DingTalk
from channels.fake_lark import Lark
from channels.fake_qq import Qq
from channels.fake_slack import Slack
from channels.fake_whatsapp import NUMBER_ID, WhatsApp, batch
from channels.network import File
from server.running import until

PHOTO = File("cat.png", "image/png", samples.picture())


def said(chat):
    return [heard.file or heard.text for heard in chat.heard()]


def test_pywa_talks_to_the_fake():
    with closing(WhatsApp()) as network, httpx.Client() as session:
        secrets = {"app_secret": network.app_secret, "verify_token": network.verify_token}
        client = pywa.WhatsApp(NUMBER_ID, network.token, session=session, **secrets)
        session.base_url = f"{network.url}/v26.0"
        arrived = []
        client.on_message(lambda _, message: arrived.append(message))
        for name in ("owner", "hidden"):
            chat = network.direct(name)
            body = batch(chat.write("Look", file=PHOTO))
            assert client.webhook_update_validator(body, network.signature(body)) is None
            assert client.webhook_update_handler(body)[1] == 200
            message = arrived.pop()
            assert (message.caption, message.from_user.bsuid) == ("Look", chat.id)
            assert message.image.get_bytes() == PHOTO.data
            assert client.get_media_url(message.image.id).url.startswith(network.url)
            message.indicate_typing()
            message.reply_text("Seen")
            message.reply_image(PHOTO.data, mime_type="image/png")
            assert said(chat) == ["Seen", PHOTO.data]
        chat.last_written = 0
        with pytest.raises(pywa.errors.ReEngagementMessage):
            message.reply_text("Too late")


def test_qqs_sdk_talks_to_the_fake_and_resumes(monkeypatch, tmp_path):
    async def talk(network, chat):
        api, arrived, session = (
            api_client.QQApiClient(network.app_id, network.token),
            asyncio.Queue(),
            [None, None],
        )

        async def take(kind, data):
            arrived.put_nowait(event_parser.EventParser.parse(kind, data))

        callbacks = {field.name: lambda *_: None for field in fields(websocket.WSCallbacks)}
        callbacks |= {
            "on_message_event": take,
            "get_token": api.ensure_token_sync,
            "get_gateway_url": api.get_gateway_url_sync,
            "get_session": lambda: tuple(session),
            "set_session": lambda *now: session.__setitem__(slice(None), now),
        }
        gateway = websocket.QQWebSocket(websocket.WSCallbacks(**callbacks))
        async with httpx.AsyncClient() as http:
            api.setup(http)
            gateway.start(await api.get_gateway_url(), asyncio.get_running_loop())
            await asyncio.to_thread(until, lambda: session[0])
            network.send({"op": 7})
            network.socket = None
            chat.say("Look", file=PHOTO)
            event = await asyncio.wait_for(arrived.get(), 60)
            await gateway.async_stop()
            assert (event.content, event.user_id) == ("Look", chat.id)
            assert (await http.get(event.attachments[0].url)).content == PHOTO.data
            await api.post_c2c_message(
                chat.id, api.build_text_body("Seen", event.message_id, markdown=False)
            )
            path = samples.save(tmp_path, "a.png", samples.noise(900))
            network.has_seen_part = True
            info = await media_loader.MediaUploader(api, http).upload("c2c", chat.id, str(path), 1)
            media = dto.MediaInfo(file_info=info)
            message = dto.MessageToCreate(
                msg_type=7, msg_id=event.message_id, msg_seq=70_000, media=media
            )
            await api.post_c2c_message(chat.id, message)

    with closing(Qq()) as network:
        monkeypatch.setattr(api_client, "API_BASE", network.url)
        monkeypatch.setattr(api_client, "TOKEN_URL", f"{network.url}/app/getAppAccessToken")
        chat = network.direct("owner")
        asyncio.run(talk(network, chat))
        assert said(chat) == ["Seen", samples.noise(900)] and network.sign_ins == [2, 6]


def test_dingtalks_sdk_talks_to_the_fake(monkeypatch):
    """Its upload has a fixed host, so it is not called."""

    class Handler(dingtalk_stream.ChatbotHandler):
        async def process(self, callback):
            message = dingtalk_stream.ChatbotMessage.from_dict(callback.data)
            url = self.get_image_download_url(message.get_image_list()[0])
            self.reply_markdown("Title", f"**{message.get_text_list()[0]}**", message)
            got = await asyncio.to_thread(httpx.get, url)
            self.reply_text(str(got.content == PHOTO.data), message)
            return dingtalk_stream.AckMessage.STATUS_OK, "OK"

    class Finished(KeyboardInterrupt):
        """The SDK's loop ends for nothing else."""

    def open_twice():
        if network.connections == 2:
            raise Finished
        return open_connection()

    def play():
        for count in (1, 2):
            until(lambda count=count: network.connections == count)
            chat.say("Look", file=PHOTO)
            until(lambda: not network.unacked)
            network.send(network.frame("SYSTEM", "disconnect", {"reason": "routine"}))

    async def talk():
        await asyncio.gather(client.start(), asyncio.to_thread(play))

    with closing(DingTalk()) as network:
        for module in (dingtalk_stream.stream, dingtalk_stream.chatbot):
            monkeypatch.setattr(module, "DINGTALK_OPENAPI_ENDPOINT", network.url)
        client = dingtalk_stream.DingTalkStreamClient(
            dingtalk_stream.Credential(network.app_id, network.token)
        )
        monkeypatch.setattr(
            type(client), "OPEN_CONNECTION_API", f"{network.url}/v1.0/gateway/connections/open"
        )
        # It would find its own address by aiming a socket at a public one.
        client.get_host_ip = lambda: "127.0.0.1"
        open_connection, client.open_connection = client.open_connection, open_twice
        client.register_callback_handler(TOPIC, Handler())
        chat = network.direct("owner")
        asyncio.run(talk())
        assert said(chat) == ["Look", "True"] * 2


def build(kind, **values):
    builder = kind.builder()
    for name, value in values.items():
        builder = getattr(builder, name)(value)
    return builder.build()


def call(method, name, module, body=None, **values):
    """Lark's SDK has a request class, and one for its body, for each call."""
    if body:
        values["request_body"] = build(getattr(module, f"{name}RequestBody"), **body)
    response = method(build(getattr(module, f"{name}Request"), **values))
    assert response.success(), response.msg
    return response


def test_larks_sdk_talks_to_the_fake():
    async def listen(network, arrived):
        events = lark_oapi.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(
            arrived.put
        )
        client = lark_oapi.ws.Client(
            network.app_id,
            network.token,
            event_handler=events.build(),
            domain=network.url,
            auto_reconnect=False,
        )
        await client._connect()
        pinging = asyncio.create_task(client._ping_loop())
        await asyncio.to_thread(until, lambda: network.pings and not network.unacked)
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        with suppress(asyncio.CancelledError):
            await pinging
        await client._disconnect()

    with closing(Lark()) as network:
        chat, arrived = network.direct("owner"), queue.Queue()
        chat.say(file=PHOTO)
        lark_oapi.ws.client.loop.run_until_complete(listen(network, arrived))
        message = arrived.get_nowait().event.message
        api = build(
            lark_oapi.Client, app_id=network.app_id, app_secret=network.token, domain=network.url
        )
        messages, cards, where = api.im.v1, api.cardkit.v1, {"message_id": message.message_id}
        key = json.loads(message.content)["image_key"]
        got = call(
            messages.message_resource.get,
            "GetMessageResource",
            im,
            file_key=key,
            type="image",
            **where,
        )
        assert got.file.read() == PHOTO.data
        assert (
            call(messages.message.get, "GetMessage", im, **where).data.items[0].msg_type == "image"
        )

        def send(kind, content):
            body = {
                "receive_id": chat.id,
                "msg_type": kind,
                "content": json.dumps(content),
                "uuid": kind,
            }
            call(messages.message.create, "CreateMessage", im, body, receive_id_type="chat_id")

        image = {"image_type": "message", "image": io.BytesIO(PHOTO.data)}
        key = call(messages.image.create, "CreateImage", im, image).data.image_key
        send("image", {"image_key": key})
        send("image", {"image_key": key})
        file = {"file_type": "stream", "file_name": "a.txt", "file": io.BytesIO(b"words")}
        send("file", {"file_key": call(messages.file.create, "CreateFile", im, file).data.file_key})
        post = json.dumps({"zh_cn": {"content": [[{"tag": "md", "text": "**Seen**"}]]}})
        reply = {"msg_type": "post", "content": post, "reply_in_thread": False, "uuid": "reply"}
        call(messages.message.reply, "ReplyMessage", im, reply, **where)
        elements = [{"tag": "markdown", "element_id": "text", "content": "On"}]
        data = json.dumps(
            {"schema": "2.0", "config": {"streaming_mode": True}, "body": {"elements": elements}}
        )
        card = call(
            cards.card.create, "CreateCard", cardkit, {"type": "card_json", "data": data}
        ).data.card_id
        send("interactive", {"type": "card", "data": {"card_id": card}})
        content = {"content": "Once", "sequence": 1}
        call(
            cards.card_element.content,
            "ContentCardElement",
            cardkit,
            content,
            card_id=card,
            element_id="text",
        )
        settings = {"settings": '{"config": {"streaming_mode": false}}', "sequence": 2}
        call(cards.card.settings, "SettingsCard", cardkit, settings, card_id=card)
        assert said(chat) == [PHOTO.data, b"words", "Seen", "Once"]


def test_slacks_sdk_talks_to_the_fake():
    async def listen(network, chat):
        arrived, web = asyncio.Queue(), AsyncWebClient(base_url=f"{network.url}/api/")
        socket = SocketModeClient(network.app_token, web_client=web)

        async def take(client, request):
            await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
            arrived.put_nowait(request)

        socket.socket_mode_request_listeners.append(take)
        await socket.connect()
        await asyncio.to_thread(until, lambda: network.socket)
        chat.say("Look", file=PHOTO)
        chat.command("/damda-help")
        requests = [await asyncio.wait_for(arrived.get(), 60) for _ in range(2)]
        await asyncio.to_thread(until, lambda: not network.unacked)
        await socket.close()
        return {request.type: request.payload for request in requests}

    with closing(Slack()) as network:
        chat, web = (
            network.direct("owner"),
            WebClient(network.token, base_url=f"{network.url}/api/"),
        )
        arrived = asyncio.run(listen(network, chat))
        event = arrived["events_api"]["event"]
        assert (event["text"], arrived["slash_commands"]["command"]) == ("Look", "/damda-help")
        assert web.users_info(user=event["user"])["user"]["profile"]["real_name"] == "owner"
        url = web.files_info(file=event["files"][0]["id"])["file"]["url_private_download"]
        assert (
            httpx.get(url, headers={"Authorization": f"Bearer {web.token}"}).content == PHOTO.data
        )
        sent = web.chat_postMessage(channel=chat.id, text="See", unfurl_links=False)
        web.chat_update(channel=chat.id, ts=sent["ts"], text="Seen")
        web.files_upload_v2(channel=chat.id, content=PHOTO.data, filename="cat.png")
        assert said(chat) == ["Seen", PHOTO.data]
        assert len(web.conversations_history(channel=chat.id, oldest=event["ts"])["messages"]) == 1
        chat.is_joined = False
        with pytest.raises(SlackApiError, match="channel_not_found"):
            web.chat_postMessage(channel=chat.id, text="Hello")


def test_lines_sdk_talks_to_the_fake():
    with closing(fake_line.Line()) as network:
        settings = messaging.Configuration(host=network.url, access_token=network.token)
        client, chat = messaging.ApiClient(settings), network.group("owner")
        api = messaging.MessagingApi(client)
        written = [
            chat.text("Look", mention=True),
            chat.file(PHOTO),
            chat.file(File("a", "text/plain", b"a")),
        ]
        body = fake_line.batch(
            *map(chat.write, written), chat.write(written[0], kind="messageEdited")
        )
        text, photo, file, edit = WebhookParser(network.app_secret).parse(
            body.decode(), network.signature(body)
        )
        assert text.message.mention.mentionees[0].is_self and file.message.file_name == "a"
        assert (photo.message.type, type(edit).__name__) == ("image", "MessageEditedEvent")
        assert api.get_bot_info().display_name == "Damda" and api.get_webhook_endpoint().active
        assert api.get_group_member_profile(chat.id, text.source.user_id).display_name == "owner"
        seen = [messaging.TextMessage(text="Seen")]
        reply = messaging.ReplyMessageRequest(replyToken=text.reply_token, messages=seen)
        assert api.reply_message(reply).sent_messages[0].id
        with pytest.raises(messaging.ApiException, match="Invalid reply token"):
            api.reply_message(reply)
        push, key = messaging.PushMessageRequest(to=chat.id, messages=seen), str(uuid.uuid4())
        api.push_message(push, x_line_retry_key=key)
        with pytest.raises(messaging.ApiException, match="409"):
            api.push_message(push, x_line_retry_key=key)
        assert said(chat) == ["Seen", "Seen"]
