// node web/bundle.mjs PACKAGES OUTPUT
// Writes console.js and console.css to OUTPUT. PACKAGES is the folder that holds node_modules.
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const [packages, output] = process.argv.slice(2).map((folder) => path.resolve(folder));
const web = path.dirname(fileURLToPath(import.meta.url));
const esbuild = createRequire(path.join(packages, "package.json"))("esbuild");

const { metafile } = await esbuild.build({
  absWorkingDir: web,
  entryPoints: { console: "src/main.tsx" },
  outdir: output,
  nodePaths: [path.join(packages, "node_modules")],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
});

function licenceNotice(folder) {
  const { name, version } = JSON.parse(readFileSync(path.join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  if (!file) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
  return `${name} ${version}\n\n${readFileSync(path.join(folder, file), "utf8").trim()}\n`;
}

const bundled = Object.keys(metafile.inputs).flatMap(
  (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
);
const notices = [...new Set(bundled)].sort().map((folder) => licenceNotice(path.resolve(web, folder)));
appendFileSync(
  path.join(output, "console.js"),
  `\n/*! This file and console.css include the following packages.\n\n${notices.join("\n----\n\n").replaceAll("*/", "* /")}*/\n`,
);
