// Runs the tests that `drive.py` hands out. Several browsers go through the same list, and each test goes to the
// first that claims it.

import { devices, lines, startTest } from "./harness.js";

const PREFIX = "test:";
const { suites, lowered } = await (await fetch("job.json")).json();
let loads = 0;

/** @param {string} path @param {object} body @returns {Promise<boolean>} */
async function post(path, body) {
  return (await fetch(path, { method: "POST", body: JSON.stringify(body) })).json();
}

/** Runs `test` if it can claim `name`. @returns {Promise<boolean>} Whether it has failed. */
async function attempt(name, test) {
  if (!(await post("claim", { name }))) return false;
  startTest();
  const failure = await test().then(() => null, (error) => error.stack ?? String(error));
  await post("result", { name, failure, lines });
  return failure !== null;
}

/** A panic leaves a module's state unusable, so the test after one gets a new instance. */
async function runSuite(suite) {
  const module = await WebAssembly.compileStreaming(fetch(`${suite}_bg.wasm`));
  const names = WebAssembly.Module.exports(module).map(({ name }) => name).filter((name) => name.startsWith(PREFIX));
  if (names.length === 0) throw new Error(`${suite} exports no tests`);
  let exports = null;
  const unload = () => {
    exports = null;
    devices.splice(0).forEach((device) => device.destroy());
  };
  for (const name of names.sort()) {
    const hasFailed = await attempt(name.slice(PREFIX.length), async () => {
      exports ??= await (await import(`./${suite}.js?${loads++}`)).default({ module_or_path: module });
      await WebAssembly.promising(exports[name])();
    });
    if (hasFailed) unload();
  }
  unload();
}

/** Has the browser's compiler check the modules that the native tests have lowered, by the test that they are from. */
async function checkLowered() {
  const adapter = await navigator.gpu.requestAdapter();
  const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features] });
  const errorsOf = async (file) => {
    const code = await (await fetch(file)).text();
    device.pushErrorScope("validation");
    device.createShaderModule({ code });
    const error = await device.popErrorScope();
    return error ? [`${file}: ${error.message}`] : [];
  };
  for (const [name, files] of Object.entries(lowered)) {
    await attempt(name, async () => {
      const errors = (await Promise.all(files.map(errorsOf))).flat();
      if (errors.length > 0) throw errors.join("\n");
    });
  }
}

/** Opens `examples/web`, and adds atoms. */
async function checkPage() {
  const frame = document.body.appendChild(document.createElement("iframe"));
  await new Promise((resolve) => Object.assign(frame, { onload: resolve, src: "web/index.html" }));
  const text = (id) => frame.contentDocument.getElementById(id).textContent;
  const atomsAbove = async (count) => {
    while (Number(text("atoms")) <= count) {
      if (!text("message").startsWith("Compiling")) throw text("message");
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    return Number(text("atoms"));
  };
  try {
    const atoms = await atomsAbove(0);
    frame.contentDocument.querySelector("button").click();
    await atomsAbove(atoms);
    const energy = Number(text("total-energy"));
    if (!(energy > -5 && energy < -2)) throw `the total energy is ${energy}`;
  } finally {
    frame.remove();
  }
}

try {
  for (const suite of suites) await runSuite(suite);
  await checkLowered();
  await attempt("web::atoms_are_added", checkPage);
} catch (error) {
  await post("result", { name: "the harness", failure: error.stack ?? String(error), lines: [] });
}
await post("done", {});
