// Loads a trace in Perfetto's WebAssembly engine, and prints the answer to each query as a line of JSON.
//
//   node perfetto_query.js ENGINE_FOLDER TRACE SQL...
//
// Each query must give one column of text. Field numbers are those of Perfetto's trace_processor.proto.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const APPEND = { method: 1, args: 101, result: 201 };
const FINALIZE = { method: 2 };
const QUERY = { method: 3, args: 103, result: 203 };
const LENGTH_DELIMITED = 2;

function varint(number) {
  const bytes = [];
  let rest = number;
  for (; rest > 127; rest = Math.floor(rest / 128)) bytes.push((rest % 128) | 128);
  return Buffer.from([...bytes, rest]);
}

function numberField(field, number) {
  return Buffer.concat([varint(field * 8), varint(number)]);
}

function bytesField(field, ...parts) {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([varint(field * 8 + LENGTH_DELIMITED), varint(bytes.length), bytes]);
}

/** The length-delimited fields of that number in all the messages. */
function fields(messages, wanted) {
  const found = [];
  for (const message of messages) {
    let at = 0;
    const readVarint = () => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        const byte = message[at++];
        value += (byte & 127) * scale;
        if (!(byte & 128)) return value;
      }
    };
    while (at < message.length) {
      const tag = readVarint();
      const value = readVarint();
      if ((tag & 7) !== LENGTH_DELIMITED) continue;
      if (tag >> 3 === wanted) found.push(message.subarray(at, at + value));
      at += value;
    }
  }
  return found;
}

/** The engine expects to be a web worker. This is just enough of one, and reads the WebAssembly from disk. */
function loadEngine(folder) {
  const wasm = fs.readFileSync(path.join(folder, "trace_processor.wasm"));
  Object.assign(globalThis, {
    self: globalThis,
    location: { href: "file:///" },
    importScripts() {},
    XMLHttpRequest: class {
      open() {}
      send() {
        this.response = wasm;
      }
    },
  });
  const bundle = fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8");
  vm.runInThisContext(`(function (process) {${bundle}\n})()`);
}

/** Returns a function that makes one call and gives its results. */
function connect() {
  let replies = [];
  let sequence = 0;
  const port = { postMessage: (data) => replies.push(Buffer.from(data)) };
  globalThis.onmessage({ data: port });
  return ({ method, args, result }, payload) => {
    replies = [];
    const parts = [numberField(1, sequence++), numberField(2, method), ...(args ? [bytesField(args, payload)] : [])];
    port.onmessage({ data: new Uint8Array(bytesField(1, ...parts)) });
    const results = fields(fields([Buffer.concat(replies)], 1), result);
    const [error] = fields(results, 2);
    if (error?.length) throw new Error(error.toString());
    return results;
  };
}

const [folder, trace, ...queries] = process.argv.slice(2);
loadEngine(folder);
setImmediate(() => {
  const call = connect();
  call(APPEND, fs.readFileSync(trace));
  call(FINALIZE);
  for (const sql of queries) {
    const batches = fields(call(QUERY, bytesField(1, Buffer.from(sql))), 3);
    const cells = fields(batches, 5).flatMap((texts) => texts.toString().split("\0").slice(0, -1));
    console.log(`answer: ${JSON.stringify(cells)}`);
  }
});
