"""A login page and an account page. CONSENT_BANNER=1 puts a dialog over the button."""

import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

LOGIN = """<title>Sign in</title><h1>Tea Rooms</h1>{error}
<form method=post action=/login>
<p><label>Email <input name=email></label>
<p><label>Password <input name=password type=password></label>
<p><button>Sign in</button>
</form>{banner}"""
BANNER = """<div role=dialog aria-label=Cookies>
We use cookies. <button onclick=this.parentNode.remove()>Accept</button></div>"""
STYLE = """<style>body { font: 3vw sans-serif; text-align: center; background: #f5efe2 } input, button { font: inherit }
[role=dialog] { position: fixed; inset: 0; padding-top: 60vh; background: #254636c0; color: white }</style>"""
ACCOUNT = "<title>Account</title><h1>Welcome back</h1><p>You have {orders} orders</p>"


class App(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/account" and "session=yes" in self.headers.get("Cookie", ""):
            self.answer(ACCOUNT.format(orders=os.environ.get("ORDERS", "3")))
        else:
            self.login_page("")

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if form.get("password") != ["oolong"]:
            return self.login_page("<p role=alert>Wrong password</p>")
        self.send_response(303)
        self.send_header("Set-Cookie", "session=yes")
        self.send_header("Location", "/account")
        self.end_headers()

    def login_page(self, error):
        banner = BANNER if os.environ.get("CONSENT_BANNER") == "1" else ""
        self.answer(LOGIN.format(error=error, banner=banner))

    def answer(self, page):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write((page + STYLE).encode())


ThreadingHTTPServer(("", 8000), App).serve_forever()
