// Reads the name of a case from each line of standard input, runs it, and answers with a line of JSON.
// A case is given a function that has test_e2b.py restart the server.
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { inspect } from "node:util";
import { cases, cleanUp, MINUTE } from "./client.mjs";

for (const file of readdirSync(import.meta.dirname)) if (file.endsWith("_cases.mjs")) await import(`./${file}`);

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const answer = (fields) => console.log(JSON.stringify(fields));

async function restartServer() {
  answer({ restart: true });
  await lines.next();
}

// A failed case may leave a promise behind. That must not end the process, which the other cases need.
process.on("unhandledRejection", (error) => console.error(error));

for await (const name of lines) {
  const errors = [];
  const note = (error) => errors.push(inspect(error));
  const tooLong = new Promise((_, reject) => setTimeout(reject, 3 * MINUTE, "the case never ended").unref());
  await Promise.race([cases.get(name)({ restartServer }), tooLong]).catch(note);
  await cleanUp().catch(note);
  answer({ errors });
}
process.exit();
