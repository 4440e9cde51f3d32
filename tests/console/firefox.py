"""A tab of a stock Firefox, driven through WebDriver BiDi.

Playwright drives only its own build of Firefox, or through BiDi a later release than Debian's.
"""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.harness import PATIENCE_SECONDS, eventually

ENTER = "\ue007"
_PATIENCE = 20

# Firefox reports to nobody, and resolves no host name: the service's address is a number.
_PREFERENCES = {
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,  # no DNS over HTTPS
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.download.folderList": 2,  # to browser.download.dir
}


@contextmanager
def firefox_tab(program, folder):
    """Starts Firefox with a new profile in `folder`, where its downloads go too."""
    preferences = _PREFERENCES | {"browser.download.dir": str(folder)}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            address_file = folder / "WebDriverBiDiServer.json"
            address = json.loads(eventually(lambda: address_file.exists() and address_file.read_text()))
            with connect(
                f"ws://{address['ws_host']}:{address['ws_port']}/session", proxy=None, max_size=None
            ) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    """Controls are found by their accessible names. `errors` has what the page has logged or thrown as an error."""

    def __init__(self, socket):
        self.errors = []
        self._socket = socket
        self._ids = count(1)
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while True:
            message = json.loads(self._socket.recv(PATIENCE_SECONDS))
            assert message["type"] != "error", message
            if message["type"] == "success":
                return message["result"]
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, function, *elements):
        """What a function of the given elements returns, as JSON would carry it."""
        reply = self._send(
            "script.callFunction",
            functionDeclaration=f"(...elements) => JSON.stringify(({function})(...elements) ?? null)",
            arguments=elements,
            target={"context": self._context},
            awaitPromise=False,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def texts(self, selector):
        return self.evaluate(f"() => [...document.querySelectorAll({json.dumps(selector)})].map((e) => e.textContent)")

    def wait_for(self, text):
        eventually(lambda: text in self.texts("body")[0], _PATIENCE)

    def find(self, role, name):
        return self._locate(type="accessibility", value={"role": role, "name": name})

    def _locate(self, **locator):
        nodes = eventually(
            lambda: self._send("browsingContext.locateNodes", context=self._context, locator=locator)["nodes"],
            _PATIENCE,
        )
        return {"sharedId": nodes[0]["sharedId"]}

    def click(self, role, name, times=1):
        element = self.find(role, name)
        self.evaluate("(element) => element.scrollIntoView({block: 'center'})", element)
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}}
        press = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self._act("pointer", [move, *press * times])

    def type(self, role, name, text):
        """Types over what a box holds, or chooses from a list by its first letters."""
        self.evaluate("(element) => { element.focus(); element.select?.(); }", self.find(role, name))
        self.keys(text)

    def keys(self, text):
        self._act("key", [{"type": move, "value": key} for key in text for move in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        self._send(
            "input.performActions", context=self._context, actions=[{"type": device, "id": device, "actions": actions}]
        )
        self._send("input.releaseActions", context=self._context)

    def choose_file(self, path):
        element = self._locate(type="css", value="input[type=file]")
        self._send("input.setFiles", context=self._context, element=element, files=[str(path)])
