"""DingTalk's Stream mode, session webhooks and robot API."""

import json
import time

from channels.hosted import Hosted, HostedChat, query_of
from channels.network import Heard, read_form, readable, units
from fakes.files import sniff
from fakes.http import as_json
from server.running import until

TOPIC = "/v1.0/im/bot/messages/get"
# Each template's parameters, and the kind of upload that those which are media ids must name.
TEMPLATES = {
    "sampleImageMsg": {"photoURL": "image"},
    "sampleAudio": {"mediaId": "voice", "duration": None},
    "sampleFile": {"mediaId": "file", "fileName": None, "fileType": None},
    "sampleVideo": {
        "videoMediaId": "video",
        "videoType": None,
        "picMediaId": "image",
        "duration": None,
    },
}
# The beginning of the type that each kind of upload takes, and its limit in MB.
UPLOADS = {
    "image": ("image/", 10),
    "voice": ("audio/ogg", 2),
    "video": ("video/mp4", 20),
    "file": ("", 20),
}


def error(code, message, status=400):
    return as_json({"code": code, "message": message, "requestid": "1"}, status)


class DingTalkChat(HostedChat):
    def say(
        self, text="", by=None, file=None, quote=None, mention=False, thread=None, age=0, **more
    ):
        """Only a picture can have words with it; any other file is followed by them."""
        network, name = self.network, by or self.person
        session, ends = network.new_id("session"), time.time() - age + 90 * 60
        network.sessions[session] = self, ends
        data = {
            "msgId": network.new_id("msg+/="),
            "conversationId": self.id if self.is_group else f"cid{self.id}",
            "conversationType": "2" if self.is_group else "1",
            "senderId": f"$:LWCP_v1:${name}",
            "senderStaffId": network.id_of(name),
            "senderNick": name,
            "chatbotUserId": "$:LWCP_v1:$bot",
            "robotCode": network.app_id,
            "createAt": int(time.time() - age) * 1000,
            "sessionWebhook": f"{network.url}/robot/sendBySession?session={session}",
            "sessionWebhookExpiredTime": int(ends * 1000),
        }
        kind = file and file.mime.partition("/")[0]
        if not file:
            data |= {"msgtype": "text", "text": {"content": f" {text}"}}
        elif kind == "image" and text:
            pieces = [{"text": text}, {"type": "picture"} | network.downloadable(file.data)]
            data |= {"msgtype": "richText", "content": {"richText": pieces}}
        else:
            kind = {"image": "picture", "audio": "audio", "video": "video"}.get(kind, "file")
            named = {"fileName": file.name} if kind == "file" else {}
            data |= {"msgtype": kind, "content": network.downloadable(file.data) | named}
        if quote:
            content = quote.get("content") or {"text": quote["text"]["content"]}
            earlier = {
                "msgType": quote["msgtype"],
                "msgId": quote["msgId"],
                "content": json.dumps(content),
            }
            data["text"] |= {"isReplyMsg": True, "repliedMsg": earlier}
        if mention or not self.is_group:
            network.push(data | more)
        if file and text and data["msgtype"] != "richText":
            self.say(text, by, mention=mention)
        return data | more


class DingTalk(Hosted):
    name = "dingtalk"
    repeats_after_a_crash = True
    keeps_messages_while_down = False

    def __init__(self):
        self.tickets, self.sessions, self.codes = set(), {}, {}
        # Frames by their ids until they are acknowledged, the acks, and the robot API's messages.
        self.unacked, self.acks, self.templates = {}, [], []
        super().__init__()

    def id_of(self, name):
        return self.people.setdefault(name, self.new_id("staff"))

    def direct(self, name):
        return DingTalkChat(self, self.id_of(name), name, is_group=False)

    def group(self, *names):
        return DingTalkChat(self, self.new_id("cid+/="), names[0], is_group=True)

    def downloadable(self, data):
        code = self.new_id("code+/=")
        self.codes[code] = self.keep(data)
        return {"downloadCode": code}

    def frame(self, kind, topic, data):
        headers = {
            "topic": topic,
            "messageId": self.new_id("frame"),
            "contentType": "application/json",
        }
        headers["time"] = str(int(time.time() * 1000))
        return {"specVersion": "1.0", "type": kind, "headers": headers, "data": json.dumps(data)}

    def push(self, data):
        """DingTalk would lose a message while nobody is connected, so this waits for somebody."""
        until(lambda: self.socket)
        with self.lock:
            frame = self.frame("CALLBACK", TOPIC, data)
            self.unacked[frame["headers"]["messageId"]] = data
            self.send(frame)

    def talk(self, socket):
        self.tickets.remove(query_of(socket.request.path)["ticket"])
        with self.lock:
            self.socket, self.connections = socket, self.connections + 1
            unacked, self.unacked = self.unacked, {}
            for data in unacked.values():
                self.push(data)
        for ack in map(json.loads, socket):
            assert ack["code"] == 200 and ack["headers"]["contentType"] == "application/json"
            with self.lock:
                self.acks.append(json.loads(ack["data"]))
                self.unacked.pop(ack["headers"]["messageId"], None)

    def respond(self, call, path):
        if path == ["media", "upload"]:
            return self._upload(call)
        body = json.loads(call.raw)
        match path:
            case ["v1.0", "oauth2", "accessToken"]:
                if body != {"appKey": self.app_id, "appSecret": self.token}:
                    return error("invalidClientIdOrSecret", "wrong credentials")
                return as_json(
                    {"accessToken": self.new_access_token(), "expireIn": self.token_secs}
                )
            case ["v1.0", "gateway", "connections", "open"]:
                if (body["clientId"], body["clientSecret"]) != (self.app_id, self.token):
                    return error("authFailed", "wrong credentials", 401)
                assert {"type": "CALLBACK", "topic": TOPIC} in body["subscriptions"]
                self.tickets.add(ticket := self.new_id("ticket+/="))
                return as_json({"endpoint": f"{self.gateway_url}/connect", "ticket": ticket})
            case ["robot", "sendBySession"]:
                self.begin_send(call)
                assert "x-acs-dingtalk-access-token" not in call.headers
                chat, ends = self.sessions[query_of(call.target)["session"]]
                if time.time() > ends:
                    return as_json({"errcode": 300001, "errmsg": "session expired"})
                chat.sent.append(self._words(body[body["msgtype"]]))
                return as_json({"errcode": 0, "errmsg": "ok"})
        if call.headers.get("x-acs-dingtalk-access-token") not in self.access_tokens:
            return error("InvalidAuthentication", "wrong token", 401)
        assert body["robotCode"] == self.app_id
        match path:
            case ["v1.0", "robot", "messageFiles", "download"]:
                return as_json({"downloadUrl": self.codes[body["downloadCode"]]})
            case ["v1.0", "robot", "oToMessages", "batchSend"]:
                (staff,) = body["userIds"]
                return self._template(call, self.chats[staff], body)
            case ["v1.0", "robot", "groupMessages", "send"]:
                return self._template(call, self.chats[body["openConversationId"]], body)

    def _words(self, content):
        markup = content.get("content") or content["text"]
        assert units(markup) <= 4000 and ("content" in content or content["title"])
        return Heard(markup) if "content" in content else Heard(readable(markup), markup=markup)

    def _upload(self, call):
        if query_of(call.target)["access_token"] not in self.access_tokens:
            return as_json({"errcode": 40014, "errmsg": "wrong access_token"})
        form, media_id = read_form(call), self.new_id("@lAL")
        mime, most = UPLOADS[form["type"]]
        assert (sniff(form["media"]) or "").startswith(mime) and len(form["media"]) <= most * 10**6
        self.uploads[media_id] = form["type"], form["media"]
        return as_json({"errcode": 0, "errmsg": "ok", "media_id": media_id})

    def _template(self, call, chat, body):
        self.begin_send(call)
        key, content = body["msgKey"], json.loads(body["msgParam"])
        assert len(body["msgParam"].encode()) <= 15000
        assert all(isinstance(value, str) for value in content.values())
        if key in ("sampleText", "sampleMarkdown"):
            assert ("content" in content) == (key == "sampleText")
            chat.sent.append(self._words(content))
        else:
            assert content.keys() == TEMPLATES[key].keys()
            media = [
                (kind, self.uploads[content[name]]) for name, kind in TEMPLATES[key].items() if kind
            ]
            assert all(wanted == kind for wanted, (kind, _) in media)
            chat.sent.append(Heard(file=media[0][1][1]))
        self.templates.append((key, content))
        return as_json(
            {"processQueryKey": "1", "invalidStaffIdList": [], "flowControlledStaffIdList": []}
        )
