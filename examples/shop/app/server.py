"""A very small shop. With FREE_SHIPPING=1, orders ship for nothing."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

PRICES = {"tea": 450, "pot": 2400}
SHIPPING = 0 if os.environ.get("FREE_SHIPPING") == "1" else 500


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlparse(self.path)
        items = parse_qs(url.query).get("item", [])
        if url.path == "/":
            self.answer(200, {"links": {"quote": "/v2/quote?item=NAME"}, "items": sorted(PRICES)})
        elif url.path == "/v2/quote" and all(item in PRICES for item in items):
            goods = sum(PRICES[item] for item in items)
            self.answer(200, {"goods": goods, "shipping": SHIPPING, "total": goods + SHIPPING})
        else:
            self.answer(404, {"error": "no such page or item"})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() + b"\n")


ThreadingHTTPServer(("", 8000), Shop).serve_forever()
