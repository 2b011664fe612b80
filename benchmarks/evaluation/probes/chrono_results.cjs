// Prints a digest of the results for each text in the tests, on days at which date arithmetic goes wrong.
const { createHash } = require("node:crypto");
const { readdirSync, readFileSync } = require("node:fs");
const { resolve } = require("node:path");

const chrono = require(resolve("src/index.ts"));
const days = [
  "2024-01-31T12:30:15.250", "2024-02-29T00:10", "2023-03-31T23:59:59.999", "2023-12-31T18:00", "2022-08-30T05:00",
  "2024-03-09T02:30", "2024-03-10T01:30", "2024-11-02T23:30", "2024-11-03T00:45", "2021-01-01T00:00",
].map((day) => new Date(day));
const references = [...days, { instant: days[2], timezone: "JST" }, { instant: days[6], timezone: "CET" }];

function described(part) {
  return part && [part.date().getTime(), Object.entries(part.knownValues).sort(), Object.entries(part.impliedValues).sort()];
}

function results(parser, text, reference, forwardDate) {
  try {
    const found = parser.parse(text, reference, { forwardDate });
    return found.map((one) => [one.index, one.text, one.refDate.getTime(), described(one.start), described(one.end)]);
  } catch {
    return "throws";
  }
}

for (const path of readdirSync("test", { recursive: true }).filter((name) => name.endsWith(".test.ts")).sort()) {
  const locale = chrono[path.split("/")[0]] ?? chrono.en;
  const parsers = locale === chrono.zh ? [locale.hans.casual, locale.hant.casual] : [locale.casual];
  const quoted = readFileSync(`test/${path}`, "utf8").matchAll(/(?:Case|Result|parse|parseDate)\(\s*(?:[\w.()]+,\s*)?"([^"\n]+)"/g);
  for (const text of new Set([...quoted].map((match) => match[1]))) {
    const digest = createHash("sha256");
    for (const parser of parsers) {
      for (const reference of references) {
        digest.update(JSON.stringify([false, true].map((forward) => results(parser, text, reference, forward))));
      }
    }
    console.log(path, text, digest.digest("hex").slice(0, 12));
  }
}
console.log(days.map((day) => day.getTime()).join());
