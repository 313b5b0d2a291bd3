"""Times a text turn against an instant provider, and the README's first command.

Needs GNU time, and: cargo build --release && target/release/damda models pull
"""

import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from benchlib import ROOT, damda, medians

ANSWER = (
    b'data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
)


class Instant(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.wfile.write(b"HTTP/1.0 404 Not Found\r\n\r\n")

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n" + ANSWER)


def text_turn(home: Path) -> None:
    server = HTTPServer(("127.0.0.1", 0), Instant)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    (home / "config.toml").write_text(
        'model = "instant/any"\n[providers.instant]\nkind = "openai-compatible"\n'
        f'base_url = "http://127.0.0.1:{server.server_port}/v1"\n'
        "[memory]\nrecall_tokens = 0\n"
    )
    turn, start = medians(
        51,
        lambda: damda("ask", "-c", "bench", "Hello", home=home).secs,
        lambda: damda("--version").secs,
    )
    peak = damda("ask", "-c", "bench", "Hello", home=home).peak_mb
    print(f"text turn: {turn * 1000:.0f} ms, {peak:.0f} MB; {turn / start:.1f} times `--version`")


def first_command() -> None:
    examples = ROOT / "examples"
    files = ["-a", str(examples / "receipt.jpg"), "-a", str(examples / "question.ogg")]
    runs = sorted((damda("ask", "-c", "demo", *files) for _ in range(3)), key=lambda run: run.secs)
    print(f"first command: {runs[1].secs:.1f} s, {runs[1].peak_mb:.0f} MB: {runs[1].out.strip()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        text_turn(Path(folder))
    first_command()
