"""Lark's long connection and REST API. Frames are made and read by Lark's own protobuf classes."""

import html
import json
import time

from lark_oapi.ws.pb.pbbp2_pb2 import Frame

from channels.hosted import Hosted, HostedChat, Refusal, query_of
from channels.network import Heard, read_form, readable
from fakes.files import sniff
from fakes.http import Response, as_json

BOT = {"key": "@_user_1", "id": {"open_id": "ou_bot"}, "name": "Damda"}
SERVICE = 33554678
FRAGMENT_BYTES = 400
CONFIG = {"PingInterval": 1, "ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30}
# The upload that each type of message must name.
UPLOADS = {"image": {"image"}, "audio": {"opus"}, "media": {"mp4"}, "file": {"pdf", "stream"}}


def error(code, message, status=400, headers=None):
    return as_json({"code": code, "msg": message}, status, headers)


def success(**data):
    return as_json({"code": 0, "msg": "success", "data": data})


def rewrite(heard, markdown):
    assert "<at " not in markdown, "it could ping"
    heard.text, heard.markup = html.unescape(readable(markdown)), markdown


class LarkChat(HostedChat):
    def say(self, text="", by=None, file=None, quote=None, mention=False, thread=None, **more):
        """A picture or a video with words is a post; any other file is followed by them."""
        network, message_id = self.network, self.network.new_id("om_")
        kind, content = "text", {"text": "@_user_1 " * mention + text}
        if file:
            kinds = {"image": "image", "audio": "audio", "video": "media"}
            kind, key = kinds.get(file.mime.partition("/")[0], "file"), network.new_id("key_")
            network.resources[message_id, key, "image" if kind == "image" else "file"] = file.data
            content = (
                {"image_key": key} if kind == "image" else {"file_key": key, "file_name": file.name}
            )
            if text and kind in ("image", "media"):
                rows = [
                    [content | {"tag": kind.replace("image", "img")}],
                    [{"tag": "text", "text": text}],
                ]
                kind, content = "post", {"title": "", "content": rows}
        message = {
            "message_id": message_id,
            "chat_id": self.id,
            "chat_type": "group" if self.is_group else "p2p",
            "message_type": kind,
            "content": json.dumps(content),
            "create_time": str(int(time.time() * 1000)),
            "mentions": [BOT] * mention,
        }
        message |= {"thread_id": thread} if thread else {}
        message |= {"parent_id": quote["message_id"]} if quote else {}
        network.messages[message_id] = message = message | more
        network.push_message(message, by or self.person)
        if text and kind in ("audio", "file"):
            self.say(text, by, mention=mention)
        return message

    def last_answer(self):
        return {"message_id": list(self.network.uuids.values())[-1]}

    def thread(self):
        return self.network.new_id("omt_")


class Lark(Hosted):
    name = "lark"
    has_threads = True
    repeats_after_a_crash = False

    def __init__(self):
        self.messages, self.resources, self.cards, self.uuids = {}, {}, {}, {}
        # Each event's frames until it is acknowledged.
        self.unacked, self.pings, self.durations = {}, 0, []
        super().__init__()

    def id_of(self, name):
        return self.people.setdefault(name, self.new_id("ou_"))

    name_of = id_of

    def direct(self, name):
        return LarkChat(self, self.new_id("oc_"), name, is_group=False)

    def group(self, *names):
        return LarkChat(self, self.new_id("oc_"), names[0], is_group=True)

    def push_message(self, message, name):
        sender = {"sender_id": {"open_id": self.id_of(name)}, "sender_type": "user"}
        self.push("im.message.receive_v1", {"sender": sender, "message": message})

    def push(self, kind, event):
        """An event goes in fragments, the last one first."""
        event_id = self.new_id("event")
        header = {"event_id": event_id, "event_type": kind, "app_id": self.app_id}
        payload = json.dumps({"schema": "2.0", "header": header, "event": event}).encode()
        pieces = [
            payload[at : at + FRAGMENT_BYTES] for at in range(0, len(payload), FRAGMENT_BYTES)
        ]
        frames = []
        for seq, piece in enumerate(pieces):
            frame = Frame(SeqID=0, LogID=7, service=SERVICE, method=1, payload=piece)
            headers = {
                "type": "event",
                "message_id": event_id,
                "sum": len(pieces),
                "seq": seq,
                "trace_id": 1,
            }
            for key, value in headers.items():
                frame.headers.add(key=key, value=str(value))
            frames.insert(0, frame.SerializeToString())
        with self.lock:
            self.unacked[event_id] = frames
            for frame in frames:
                self.send(frame)

    def talk(self, socket):
        with self.lock:
            self.socket, self.connections = socket, self.connections + 1
            for frame in [frame for frames in self.unacked.values() for frame in frames]:
                self.send(frame)
        for frame in map(Frame.FromString, socket):
            headers = {header.key: header.value for header in frame.headers}
            assert frame.IsInitialized() and frame.service == SERVICE
            if frame.method == 0:
                assert headers["type"] == "ping"
                frame.headers[0].value, frame.payload = "pong", json.dumps(CONFIG).encode()
                socket.send(frame.SerializeToString())
                self.pings += 1
            else:
                assert json.loads(frame.payload)["code"] == 200 and frame.LogID == 7
                assert headers["biz_rt"].isdigit() and headers["seq"] == "0"
                with self.lock:
                    self.unacked.pop(headers["message_id"], None)

    def respond(self, call, path):
        is_form = "multipart" in call.headers.get("content-type", "")
        body = read_form(call) if is_form else json.loads(call.raw or "{}")
        match path:
            case ["callback", "ws", "endpoint"]:
                if body != {"AppID": self.app_id, "AppSecret": self.token}:
                    return error(1000040345, "app_id or app_secret is invalid", 200)
                url = f"{self.gateway_url}/ws/v2?device_id=1&service_id={SERVICE}"
                return success(URL=url, ClientConfig=CONFIG)
            case ["open-apis", "auth", "v3", "tenant_access_token", "internal"]:
                if body != {"app_id": self.app_id, "app_secret": self.token}:
                    return error(10014, "app secret invalid", 200)
                token = self.new_access_token()
                return as_json({"code": 0, "tenant_access_token": token, "expire": self.token_secs})
        assert path[0] == "open-apis"
        if call.headers.get("authorization", "").removeprefix("Bearer ") not in self.access_tokens:
            return error(99991663, "Invalid access token")
        match call.method, path[1:]:
            case "GET", ["bot", "v3", "info"]:
                return as_json({"code": 0, "bot": {"open_id": "ou_bot", "app_name": "Damda"}})
            case "GET", ["im", "v1", "messages", message_id]:
                found = self.messages[message_id]
                item = {"msg_type": found["message_type"], "body": {"content": found["content"]}}
                return success(items=[item | {"message_id": message_id}])
            case "GET", ["im", "v1", "messages", message_id, "resources", key]:
                data = self.resources[message_id, key, query_of(call.target)["type"]]
                named = {"Content-Disposition": 'attachment; filename="file"'}
                return Response(data, "application/octet-stream", headers=named)
            case "POST", ["im", "v1", "messages"]:
                assert query_of(call.target) == {"receive_id_type": "chat_id"}
                return self._message(call, body, self.chats[body["receive_id"]], None)
            case "POST", ["im", "v1", "messages", message_id, "reply"]:
                if not (asked := self.messages.get(message_id)):
                    return error(230011, "The message was withdrawn")
                thread = asked["thread_id"] if body["reply_in_thread"] else None
                return self._message(call, body, self.chats[asked["chat_id"]], thread)
            case "POST", ["im", "v1", "images"]:
                assert body["image_type"] == "message" and len(body["image"]) <= 10**7
                assert sniff(body["image"]).startswith("image/")
                self.uploads[key := self.new_id("img_")] = "image", body["image"]
                return success(image_key=key)
            case "POST", ["im", "v1", "files"]:
                assert body["file_name"] and 0 < len(body["file"]) <= 3 * 10**7
                assert body["file_type"] != "opus" or b"OpusHead" in body["file"][:100]
                self.durations += [int(body["duration"])] if body.get("duration") else []
                self.uploads[key := self.new_id("file_")] = body["file_type"], body["file"]
                return success(file_key=key)
            case _, ["cardkit", "v1", "cards", *rest]:
                assert len(call.raw) <= 30_000
                return self._card(call.method, rest, body)

    def _message(self, call, body, chat, thread):
        self.begin_send(call)
        kind, content, uuid = body["msg_type"], json.loads(body["content"]), body["uuid"]
        assert len(call.raw) <= 30_000 and len(uuid) <= 50
        if uuid in self.uuids:
            return success(message_id=self.uuids[uuid])
        heard = Heard()
        if kind == "post":
            ((node,),) = content["zh_cn"]["content"]
            heard.text = node["text"]
            assert node["tag"] in ("md", "text")
            if node["tag"] == "md":
                rewrite(heard, node["text"])
        elif kind == "interactive":
            heard = self.cards[content["data"]["card_id"]]["heard"]
            assert content["type"] == "card" and not any(heard is sent for sent in chat.sent)
        else:
            uploaded, heard.file = self.uploads[
                content["image_key" if kind == "image" else "file_key"]
            ]
            assert uploaded in UPLOADS[kind]
        heard.thread, self.uuids[uuid] = thread, self.new_id("om_")
        chat.sent.append(heard)
        # A card that was made with CardKit is given back without its text.
        stored = {"title": None, "elements": [[{"tag": "text", "text": "Upgrade to view this"}]]}
        stored = json.dumps(stored) if kind == "interactive" else body["content"]
        self.messages[self.uuids[uuid]] = {"message_type": kind, "content": stored}
        return success(message_id=self.uuids[uuid])

    def _card(self, method, path, body):
        if not path:
            data, heard, card_id = json.loads(body["data"]), Heard(), self.new_id("7355")
            (element,) = data["body"]["elements"]
            assert (body["type"], data["schema"], element["tag"]) == (
                "card_json",
                "2.0",
                "markdown",
            )
            rewrite(heard, element["content"])
            state = {"heard": heard, "element": element["element_id"], "sequence": 0}
            self.cards[card_id] = state | data["config"]
            return success(card_id=card_id)
        card = self.cards[path[0]]
        assert card["sequence"] < body["sequence"] < 2**31
        card["sequence"] = body["sequence"]
        match method, path[1:]:
            case "PUT", ["elements", element, "content"] if element == card["element"]:
                if not card["streaming_mode"]:
                    raise Refusal(error(300309, "streaming mode is closed"))
                rewrite(card["heard"], body["content"])
                card["heard"].edits += 1
                return success()
            case "PATCH", ["settings"]:
                card |= json.loads(body["settings"])["config"]
                return success()
