// Loads a WebAssembly module that Larva built, in Node or in a page.
//
// A program runs at once. `larva[NAME]` (and in Node `require`) gives a promise of its exit code, or of the exports of
// a library. A page may first set `larvaOptions = { args, env, stdin, stdout(text), stderr(text) }`.
(() => {
  "use strict";
  const FILE = null; // beside this script; with null, Node's first argument names it

  function begin(instance, start, initialize) {
    if (instance.exports._start) return start();
    initialize();
    return instance.exports;
  }

  async function loadInNode() {
    process.removeAllListeners("warning"); // that WASI is experimental
    const [fs, path, { WASI }] = await Promise.all([import("node:fs"), import("node:path"), import("node:wasi")]);
    const script = typeof __filename === "string" ? __filename : process.argv[1];
    const file = FILE === null ? process.argv[2] : path.join(path.dirname(script), FILE);
    const args = [file, ...process.argv.slice(FILE === null ? 3 : 2)];
    const wasi = new WASI({ version: "preview1", args, env: process.env, preopens: { ".": "." }, returnOnExit: true });
    // Called through JavaScript, since Node's direct calls can crash when they start its collector.
    const calls = Object.entries(wasi.wasiImport).map(([name, call]) => [name, (...values) => call(...values)]);
    const imports = { wasi_snapshot_preview1: Object.fromEntries(calls) };
    const { instance } = await WebAssembly.instantiate(fs.readFileSync(file), imports);
    return begin(instance, () => (process.exitCode = wasi.start(instance)), () => wasi.initialize(instance));
  }

  async function loadInPage(base, options) {
    const SUCCESS = 0, BAD_DESCRIPTOR = 8, NOT_SUPPORTED = 52;
    class Exit extends Error {}
    const encode = (text) => new TextEncoder().encode(text);
    const args = [FILE, ...(options.args ?? [])].map((word) => encode(`${word}\0`));
    const env = Object.entries(options.env ?? {}).map(([name, value]) => encode(`${name}=${value}\0`));
    let input = encode(options.stdin ?? "");
    let memory;
    const view = () => new DataView(memory.buffer);
    const bytes = (at, count) => new Uint8Array(memory.buffer, at >>> 0, count);
    const put = (at, number) => (view().setUint32(at >>> 0, number, true), SUCCESS);
    const pieces = (list, count) =>
      Array.from({ length: count }, (_, index) => (list >>> 0) + 8 * index).map((at) =>
        bytes(view().getUint32(at, true), view().getUint32(at + 4, true)));
    const total = (list) => list.reduce((sum, item) => sum + item.length, 0);
    const sizesOf = (list) => (count, size) => put(count, list.length) || put(size, total(list));
    const contentsOf = (list) => (pointers, at) => {
      list.forEach((item, index) => {
        put(pointers + 4 * index, at);
        bytes(at, item.length).set(item);
        at += item.length;
      });
      return SUCCESS;
    };

    function output(write, log) {
      const decoder = new TextDecoder();
      let unfinished = "";
      return {
        write(data) {
          const text = decoder.decode(data, { stream: true });
          if (write) return write(text);
          const lines = (unfinished + text).split("\n");
          unfinished = lines.pop();
          lines.forEach((line) => log(line));
        },
        finish: () => unfinished && log(unfinished),
      };
    }
    const outputs = { 1: output(options.stdout, console.log), 2: output(options.stderr, console.error) };

    const calls = {
      args_sizes_get: sizesOf(args),
      args_get: contentsOf(args),
      environ_sizes_get: sizesOf(env),
      environ_get: contentsOf(env),
      clock_time_get(clock, _precision, at) {
        const milliseconds = clock === 0 ? Date.now() : performance.now();
        view().setBigUint64(at >>> 0, BigInt(Math.round(milliseconds * 1e6)), true);
        return SUCCESS;
      },
      fd_fdstat_get: (descriptor, at) => (descriptor > 2 ? BAD_DESCRIPTOR : (bytes(at, 24).fill(0), SUCCESS)),
      fd_prestat_get: () => BAD_DESCRIPTOR,
      fd_read(descriptor, list, count, result) {
        if (descriptor !== 0) return BAD_DESCRIPTOR;
        const before = input.length;
        for (const piece of pieces(list, count)) {
          piece.set(input.subarray(0, piece.length));
          input = input.subarray(piece.length);
        }
        return put(result, before - input.length);
      },
      fd_write(descriptor, list, count, result) {
        if (!outputs[descriptor]) return BAD_DESCRIPTOR;
        const written = pieces(list, count);
        written.forEach(outputs[descriptor].write);
        return put(result, total(written));
      },
      proc_exit(code) {
        throw Object.assign(new Exit(`exit ${code}`), { code });
      },
      random_get(at, count) {
        for (let done = 0; done < count; done += 65536) {
          crypto.getRandomValues(bytes(at + done, Math.min(65536, count - done)));
        }
        return SUCCESS;
      },
    };
    const imports = { wasi_snapshot_preview1: new Proxy(calls, { get: (_, name) => calls[name] ?? (() => NOT_SUPPORTED) }) };

    const response = await fetch(new URL(encodeURIComponent(FILE), base));
    if (!response.ok) throw new Error(`cannot fetch ${response.url}: ${response.status}`);
    const { instance } = await WebAssembly.instantiate(await response.arrayBuffer(), imports);
    memory = instance.exports.memory;
    const start = () => {
      try {
        instance.exports._start();
        return 0;
      } catch (error) {
        if (error instanceof Exit) return error.code;
        throw error;
      } finally {
        Object.values(outputs).forEach((stream) => stream.finish());
      }
    };
    return begin(instance, start, () => instance.exports._initialize?.());
  }

  const loaded = globalThis.process?.versions?.node
    ? loadInNode()
    : loadInPage(globalThis.document?.currentScript?.src || location.href, globalThis.larvaOptions ?? {});
  if (FILE !== null) (globalThis.larva ??= {})[FILE.replace(/\.wasm$/, "")] = loaded;
  if (typeof module === "object") module.exports = loaded;
})();
