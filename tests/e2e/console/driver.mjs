// node driver.mjs PACKAGES CHROMIUM
// Lets tests/e2e/browser.py use Playwright. Each line of standard input is a command in JSON, and gets one line in answer.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import path from "node:path";
import { createInterface } from "node:readline";

const [packages, executablePath] = process.argv.slice(2);
const { chromium } = createRequire(path.join(packages, "package.json"))("playwright-core");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

let page;
let problems;
let requests;

/** Applies calls such as [["getByRole", ["button"]], ["click", []]] to the page, each to the result of the last. */
function apply(calls) {
  return calls.reduce((target, [name, args]) => (args ? target[name](...args) : target[name]), page);
}

async function during(event, calls) {
  const [result] = await Promise.all([page.waitForEvent(event), apply(calls)]);
  return result;
}

const commands = {
  async open({ options }) {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(30_000);
    [problems, requests] = [[], []];
    await context.exposeFunction("reportViolation", (text) => problems.push(`content policy: ${text}`));
    await context.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) =>
        window.reportViolation(`${event.violatedDirective} ${event.blockedURI}`),
      ),
    );
    page = await context.newPage();
    page.on("request", (request) => requests.push(request.url()));
    page.on("websocket", (socket) => requests.push(socket.url()));
    page.on("pageerror", (error) => problems.push(`uncaught: ${error.message}`));
    page.on("dialog", (dialog) => {
      problems.push(`dialog: ${dialog.type()} ${dialog.message()}`);
      return dialog.accept();
    });
  },
  // What a navigation returns is of no use to the tests, and is not JSON.
  async call({ calls }) {
    const result = await apply(calls);
    return typeof result === "object" && !Array.isArray(result) ? null : result;
  },
  async download({ calls }) {
    const download = await during("download", calls);
    return [download.suggestedFilename(), await readFile(await download.path(), "base64")];
  },
  choose: async ({ calls, files }) => (await during("filechooser", calls)).setFiles(files),
  async popup({ calls }) {
    const popup = await during("popup", calls);
    await popup.waitForLoadState();
    const seen = await popup.evaluate(() => ({
      text: document.body.innerText,
      origin,
      opener: opener !== null,
      stored: sessionStorage.length,
    }));
    await popup.close();
    return seen;
  },
  screenshot: async () => (await page.screenshot({ caret: "initial", animations: "disabled" })).toString("base64"),
  seen: () => ({ problems: problems.splice(0), requests }),
  close: () => page.context().close(),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { command, ...args } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: (await commands[command](args)) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
await browser.close();
