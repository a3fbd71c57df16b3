// Runs Perfetto's trace processor, as built for its web page, on a file of requests, and writes a
// file of its replies. The arguments are the page's folder and those two files.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { runInThisContext } from "node:vm";

const [, , folder, requests, replies] = process.argv;

// It expects to be a web worker, and loads its WebAssembly with a blocking request.
Object.assign(globalThis, {
  self: globalThis,
  location: { href: "file:///" },
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(_method, name) {
      this.response = readFileSync(join(folder, name));
    }
    send() {}
  },
});
process.type = "renderer";
runInThisContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"));
await setImmediate();

const pieces = [];
const port = { postMessage: (piece) => pieces.push(piece) };
globalThis.onmessage({ data: port });
port.onmessage({ data: readFileSync(requests) });
writeFileSync(replies, Buffer.concat(pieces));
