"""A person's Matrix client: matrix-nio, talking to the server's one port."""

import nio

from tests.support.server import eventually, in_background


class MatrixUser:
    def __init__(self, url, name, password):
        async def log_in():
            config = nio.AsyncClientConfig(max_timeouts=0)
            self.client = nio.AsyncClient(url, name, config=config)
            return await self.client.login(password)

        self.login = in_background(log_in())

    def __enter__(self):
        assert isinstance(self.login, nio.LoginResponse), self.login
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        in_background(self.client.close())

    def rooms(self):
        """The joined rooms, by name."""
        in_background(self.client.sync(timeout=0))
        joined = in_background(self.client.joined_rooms()).rooms
        return {room.name: room for key, room in self.client.rooms.items() if key in joined}

    def room(self, name):
        return eventually(lambda: self.rooms().get(name), 60, 0.1).room_id

    def send(self, room_id, body, **content):
        content = {"msgtype": "m.text", "body": body} | content
        response = in_background(self.client.room_send(room_id, "m.room.message", content))
        assert isinstance(response, nio.RoomSendResponse), response
        return response.event_id

    def events(self, room_id):
        """Every message event as the homeserver has it, oldest first."""
        events, start = [], None
        while True:
            page = in_background(self.client.room_messages(room_id, start, limit=200))
            assert isinstance(page, nio.RoomMessagesResponse), page
            events += [e.source for e in page.chunk if e.source["type"] == "m.room.message"]
            if not page.chunk or not page.end:
                return events[::-1]
            start = page.end

    def wait_event(self, room_id, text, timeout=60):
        def find():
            return [e for e in self.events(room_id) if text in e["content"].get("body", "")]

        return eventually(find, timeout, 0.1)[-1]

    def download(self, event):
        return in_background(self.client.download(event["content"]["url"])).body
