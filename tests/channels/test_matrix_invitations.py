"""A room that cannot be joined for now holds up no other."""

from contextlib import closing

import requests

from channels.network import on
from fakes.http import Response, Server, as_json
from server.running import until


@on("matrix")
def test_a_failing_invitation_stops_nothing_and_is_tried_again(network, bot):
    homeserver, unreachable, refused = network.table()["base_url"], set(), []

    def pass_on(call):
        """A proxy, which fails as a homeserver does when a room's own server is down."""
        path = requests.utils.unquote(call.target)
        if "/join" in path and any(room in path for room in unreachable):
            refused.append(path)
            return as_json({"errcode": "M_UNKNOWN", "error": "Failed to make_join"}, 502)
        headers = {name: call.headers[name] for name in ("authorization", "content-type")}
        answer = requests.request(
            call.method, homeserver + call.target, data=call.raw, headers=headers, timeout=60
        )
        return Response(answer.content, status=answer.status_code)

    far = network.direct("owner")
    unreachable.add(far.id)
    with closing(Server(pass_on)) as proxy:
        server = bot({"base_url": f"http://127.0.0.1:{proxy.server_port}"})
        near = network.direct("owner")
        near.say("one")
        near.wait("re one")
        assert refused
        server.stop()
        unreachable.clear()
        server.start()
        until(lambda: joined(network, far))
        far.say("two")
        far.wait("re two")


def joined(network, room):
    return room.id in network.bot.call("GET", "client/v3/joined_rooms").json()["joined_rooms"]
