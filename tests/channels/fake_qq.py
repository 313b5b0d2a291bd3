"""QQ's gateway and REST API for official bots."""

import base64
import hashlib
import json
import re
import time
from datetime import datetime, timedelta, timezone

import samples
from channels.hosted import Hosted, HostedChat, Refusal
from channels.network import Heard, units
from fakes.files import sniff
from fakes.http import Response, as_json

SILK = b"\x02#!SILK_V3" + bytes(range(200))
FORMATS = {1: {"image/png", "image/jpeg"}, 2: {"video/mp4"}, 3: {"audio/wav", "audio/mpeg"}}
FIELDS = {"msg_type", "content", "media", "msg_id", "msg_seq", "message_reference"}
BLOCK_SIZE = 2_000_000


def error(code, message, status=400):
    return as_json({"code": code, "err_code": code, "message": message}, status)


def md5(data):
    return hashlib.md5(data).hexdigest()


class QqChat(HostedChat):
    def say(
        self, text="", by=None, file=None, quote=None, mention=False, thread=None, age=0, **more
    ):
        network, name = self.network, by or self.person
        written = datetime.now(timezone(timedelta(hours=8))) - timedelta(seconds=age)
        sender, kind = network.id_of(name), "C2C_MESSAGE_CREATE"
        message = {
            "id": network.new_id("ROBOT1.0_a.b!"),
            "content": f" {text} " if mention else text,
            "timestamp": written.isoformat(timespec="seconds"),
            "author": {"id": sender, "user_openid": sender},
            "attachments": [network.attachment(file)] if file else [],
        }
        if self.is_group:
            kind = "GROUP_AT_MESSAGE_CREATE" if mention else "GROUP_MESSAGE_CREATE"
            message["author"] = {"id": sender, "member_openid": sender, "username": name}
            message["group_openid"] = self.id
        if quote:
            element = {key: quote[key] for key in ("content", "attachments")}
            message |= {"message_type": 103, "msg_elements": [element]}
        ends = written.timestamp() + (300 if self.is_group else 3600)
        network.windows[message["id"]] = self, ends, set()
        network.dispatch(kind, message | more)
        return message | more


class Qq(Hosted):
    name = "qq"
    bold = r"😀 bold @"
    repeats_after_a_crash = False

    def __init__(self):
        # The one session's id and events.
        self.session, self.events, self.sign_ins = None, [], []
        # For each message: its chat, when its window closes, and the `msg_seq` values used.
        self.windows, self.plans = {}, {}
        self.takes_urls, self.takes_unasked, self.has_seen_part = True, False, False
        super().__init__()

    def attach(self, server):
        super(Hosted, self).attach(server)

    def id_of(self, name):
        return self.people.setdefault(name, self.new_id("E4F4AEA3"))

    def direct(self, name):
        return QqChat(self, self.id_of(name), name, is_group=False)

    def group(self, *names):
        return QqChat(self, self.new_id("C9F778FE"), names[0], is_group=True)

    def attachment(self, file):
        if file.mime.startswith("audio/"):
            voice = {"content_type": "voice", "filename": "a.amr", "url": self.keep(SILK)}
            return voice | {"size": len(SILK), "voice_wav_url": self.keep(samples.speech("wav"))}
        kind = file.mime if file.mime.startswith(("image/", "video/")) else "file"
        described = {"content_type": kind, "filename": file.name, "size": len(file.data)}
        return described | {"url": self.keep(file.data)}

    def dispatch(self, kind, data):
        with self.lock:
            self.events.append({"op": 0, "t": kind, "s": len(self.events) + 1, "d": data})
            self.send(self.events[-1])

    def talk(self, socket):
        socket.send(json.dumps({"op": 10, "d": {"heartbeat_interval": 5000}}))
        for frame in map(json.loads, socket):
            if frame["op"] == 1:
                socket.send('{"op": 11}')
            elif frame["d"]["token"] not in {f"QQBot {token}" for token in self.access_tokens}:
                socket.close(4004)
            else:
                with self.lock:
                    self._sign_in(socket, frame["op"], frame["d"])

    def _sign_in(self, socket, op, data):
        self.socket = socket
        if op == 2:
            assert data["intents"] & 1 << 25 and data["shard"] == [0, 1]
            self.session, self.events = self.new_id("session"), []
            user = {"id": "999", "username": "Damda", "bot": True}
            self.dispatch("READY", {"version": 1, "session_id": self.session, "user": user})
        elif data["session_id"] == self.session:
            for event in self.events[data["seq"] :]:
                self.send(event)
            self.dispatch("RESUMED", "")
        else:
            self.send({"op": 9, "d": False})
        self.sign_ins.append(op)

    def respond(self, call, path):
        if path[0] == "store":
            assert call.method == "PUT" and "authorization" not in call.headers
            self.plans[path[1]]["parts"][int(path[2])] = call.raw
            return Response(b"")
        body = json.loads(call.raw or "{}")
        if path == ["app", "getAppAccessToken"]:
            if body != {"appId": self.app_id, "clientSecret": self.token}:
                return error(100016, "invalid appid or secret", 200)
            return as_json(
                {"access_token": self.new_access_token(), "expires_in": str(self.token_secs)}
            )
        scheme, _, token = call.headers.get("authorization", "").partition(" ")
        if scheme != "QQBot" or token not in self.access_tokens:
            return error(11244, "token not exist or expire", 401)
        match call.method, path:
            case "GET", ["gateway"]:
                return as_json({"url": self.gateway_url})
            case "POST", ["v2", scope, chat_id, route]:
                chat = self.chats[chat_id]
                assert scope == ("groups" if chat.is_group else "users")
                return getattr(self, f"_{route}")(call, chat, body)

    def _upload_prepare(self, call, chat, body):
        upload_id = self.new_id("upload")
        self.plans[upload_id] = body | {"parts": {}, "finished": set()}
        indexes = range(1, -(-body["file_size"] // BLOCK_SIZE) + 1)
        parts = [
            {"index": n, "presigned_url": f"{self.url}/store/{upload_id}/{n}"} for n in indexes
        ]
        return as_json({"upload_id": upload_id, "block_size": str(BLOCK_SIZE), "parts": parts})

    def _upload_part_finish(self, call, chat, body):
        if not self.has_seen_part:
            self.has_seen_part = True
            return error(40093001, "try again")
        plan = self.plans[body["upload_id"]]
        part = plan["parts"][body["part_index"]]
        assert (body["block_size"], body["md5"]) == (len(part), md5(part))
        plan["finished"].add(body["part_index"])
        return Response(b"")

    def _files(self, call, chat, body):
        if "upload_id" in body:
            body = self.plans[body["upload_id"]]
            data = b"".join(body["parts"][index] for index in sorted(body["finished"]))
            hashes = md5(data), hashlib.sha1(data).hexdigest(), md5(data[:10_002_432])
            assert (body["md5"], body["sha1"], body["md5_10m"]) == hashes
        else:
            data = base64.b64decode(body["file_data"], validate=True)
            assert body["srv_send_msg"] is False and len(data) < 5 << 20
        assert (
            body["file_name"]
            if body["file_type"] == 4
            else sniff(data) in FORMATS[body["file_type"]]
        )
        file_info = self.new_id("info")
        self.uploads[chat.id, file_info] = data
        return as_json({"file_uuid": file_info, "file_info": file_info, "ttl": 0})

    def _messages(self, call, chat, body):
        self.begin_send(call)
        assert set(body) <= FIELDS and body["msg_type"] in (0, 7), "Markdown needs a permission"
        text = body.get("content", "")
        assert units(text) <= 4000 and not re.search("<qqbot-|<@\\w", text)
        if not self.takes_urls and re.search(r"\w\.(org|com)", text):
            raise Refusal(error(40054010, "URLs are not allowed"))
        if body.get("msg_id"):
            asked_in, ends, used = self.windows[body["msg_id"]]
            if body["msg_seq"] in used:
                raise Refusal(error(40054005, "a repeated msg_seq"))
            assert asked_in is chat and body["msg_seq"] >= 1
            assert len(used) < 5 and time.time() < ends
            used.add(body["msg_seq"])
        elif not self.takes_unasked:
            raise Refusal(error(40034102, "no permission for proactive messages"))
        file = self.uploads[chat.id, body["media"]["file_info"]] if body["msg_type"] == 7 else None
        assert file or text.strip()
        chat.sent.append(Heard(text.strip(" ") if file else text, file, text))
        return as_json({"id": self.new_id("sent"), "timestamp": "2026-01-01T00:00:00+08:00"})
