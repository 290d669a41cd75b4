"""Runs a command in a real pseudo-terminal. Usage: terminal.py STEPS COMMAND...

STEPS is a JSON list of {"wait": pattern}, {"type": text} and {"resize": [rows, columns]}.
Prints {"status", "output", "restored"}, the last being whether the terminal's modes are as they were.
"""

import fcntl, json, os, pty, re, select, struct, subprocess, sys, termios, time

outer, inner = pty.openpty()
output = b""
deadline = time.monotonic() + int(os.environ.get("PATIENCE", 400))


def resize(rows, columns):
    fcntl.ioctl(outer, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


def read():
    """False once the command has ended and all is read."""
    global output
    if select.select([outer], [], [], 0.1)[0]:
        output += os.read(outer, 65536)
        return True
    if time.monotonic() > deadline:
        child.terminate()
        sys.exit(f"Gave up waiting, after: {output!r}")
    return child.poll() is None


resize(30, 100)
modes = termios.tcgetattr(inner)
child = subprocess.Popen(
    sys.argv[2:],
    stdin=inner,
    stdout=inner,
    stderr=inner,
    start_new_session=True,
    preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
)
seen = 0
for step in json.loads(sys.argv[1]):
    if "wait" in step:
        while not (found := re.search(step["wait"].encode(), output[seen:])) and read():
            pass
        seen += found.end() if found else 0
    if "type" in step:
        os.write(outer, step["type"].encode())
    if "resize" in step:
        resize(*step["resize"])
while read():
    pass
print(json.dumps({"status": child.returncode, "output": output.decode(errors="replace"), "restored": termios.tcgetattr(inner) == modes}))
