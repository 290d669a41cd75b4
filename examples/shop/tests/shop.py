"""How the tests talk to the shop."""

import json
from urllib.parse import urlencode
from urllib.request import urlopen


def quote(*items):
    with urlopen("http://localhost:3000/quote?" + urlencode({"item": items}, doseq=True)) as response:
        return json.load(response)
