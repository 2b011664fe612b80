// Prints what each locale exports, and its message for each kind of input and each kind of size.
import { readdirSync } from "node:fs";
import { resolve } from "node:path";

class Cart {}
const bare = Object.create(null);
const scalars = [1, NaN, "a", true, null, undefined, 1n, Symbol("s")];
const objects = [() => 1, [], {}, bare, new Cart(), new (class {})(), new Date(0), new Map()];
const lookalikes = ["number", "array", "constructor"].map((name) => Object.create({ constructor: { name } }));
const issues = [...scalars, ...objects, ...lookalikes].map((input) => ({ code: "invalid_type", expected: "set", input }));
for (const origin of ["string", "file", "array", "set", "number", "date", undefined]) {
  for (const size of [1, 2, 5, 21]) {
    for (const inclusive of [true, false]) {
      issues.push({ code: "too_big", origin, maximum: size, inclusive });
      issues.push({ code: "too_small", origin, minimum: size, inclusive });
    }
  }
}

for (const name of readdirSync("src/v4/locales").sort()) {
  if (name === "index.ts" || name === "shared.ts") continue;
  const locale = await import(resolve("src/v4/locales", name));
  console.log(name, "parsedType" in locale ? locale.parsedType([]) : "");
  for (const issue of issues) {
    // Spanish throws at an object with no prototype, so there is no message to keep.
    if (name !== "es.ts" || issue.input !== bare) console.log(name, locale.default().localeError(issue));
  }
}
