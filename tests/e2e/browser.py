"""Chromium, driven by Playwright as the plain user. This passes calls to it through console/driver.mjs."""

import base64
import json
import shutil
import subprocess

import pytest

from harness import CHECKOUT, missing

PACKAGES = CHECKOUT / "build/web"
# If this folder exists, the tests leave their screenshots in it.
SCREENSHOTS = CHECKOUT / "build/screenshots"
# These methods of Playwright's only describe an element, so they need no answer.
LOCATORS = {"locator", "getByRole", "getByText", "getByLabel", "filter", "first", "last"}


class Browser:
    def __init__(self, op):
        if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
            missing("Chromium")
        if not (PACKAGES / "node_modules/playwright-core").exists():
            missing("playwright-core")
        driver = CHECKOUT / "tests/e2e/console/driver.mjs"
        self.process = op.start("node", driver, PACKAGES, chromium, stdin=subprocess.PIPE, stderr=None)

    def __call__(self, command, **arguments):
        __tracebackhide__ = True
        print(json.dumps({"command": command, **arguments}, default=str), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline() or '{"error": "the browser has ended"}')
        if "error" in answer:
            pytest.fail(answer["error"])
        return answer["result"]

    def close(self):
        self.process.communicate(timeout=30)


class Element:
    """Has the methods of Playwright's Locator. Keyword arguments become the options."""

    def __init__(self, browser, calls=()):
        self.browser, self.calls = browser, list(calls)

    def __getattr__(self, name):
        def method(*arguments, **options):
            __tracebackhide__ = True
            calls = [*self.calls, [name, [*arguments, options] if options else arguments]]
            return Element(self.browser, calls) if name in LOCATORS else self.browser("call", calls=calls)

        return method

    def role(self, role, name):
        return self.getByRole(role, name=name, exact=True)

    def button(self, name):
        return self.role("button", name)

    def field(self, label):
        return self.getByLabel(label, exact=True)

    def card(self, title):
        return self.role("region", title)

    def row(self, text):
        return self.getByRole("row").filter(hasText=text)

    def shows(self, text):
        __tracebackhide__ = True
        self.getByText(text).filter(visible=True).first().waitFor()

    def goes(self):
        __tracebackhide__ = True
        self.waitFor(state="hidden")

    def download(self):
        """Clicks, and returns the name and the bytes of what the browser saves."""
        name, content = self.browser("download", calls=[*self.calls, ["click", []]])
        return name, base64.b64decode(content)

    def choose(self, *files):
        self.browser("choose", calls=[*self.calls, ["click", []]], files=files)

    def popup(self):
        return self.browser("popup", calls=[*self.calls, ["click", []]])


class Page(Element):
    """A tab in a fresh profile. It has the methods of Playwright's Page."""

    def __init__(self, browser):
        super().__init__(browser)
        browser("open", options={"viewport": {"width": 1180, "height": 720}})
        self.keyboard = Element(browser, [["keyboard", None]])
        self.clock = Element(browser, [["clock", None]])
        self.dialog = self.getByRole("dialog").last()
        self.focused = self.locator(":focus")

    def answer(self, button):
        """Clicks a button of the dialog, and waits until the dialog has closed."""
        __tracebackhide__ = True
        self.dialog.button(button).click()
        self.dialog.button(button).goes()

    def enter(self, line):
        self.keyboard.insertText(line)
        self.keyboard.press("Enter")

    def picture(self, name):
        if SCREENSHOTS.is_dir():
            (SCREENSHOTS / f"{name}.png").write_bytes(base64.b64decode(self.browser("screenshot")))
