// What `tests/common/browser.rs` imports.
//
// The tests are blocking code. JavaScript promise integration lets a page call them all the same: where one would
// block, its whole WebAssembly stack is suspended until its task is woken.

let isWoken = false;
let resume = () => {};
/** What the current test has said, a panic included. @type {string[]} */
export const lines = [];
/** The buffers that have not been destroyed. @type {Set<GPUBuffer>} */
const buffers = new Set();
/** @type {GPUDevice[]} */
export const devices = [];

export const suspend = new WebAssembly.Suspending(async () => {
  if (!isWoken) await new Promise((resolve) => (resume = resolve));
  isWoken = false;
});

export function wake() {
  isWoken = true;
  resume();
}

/** @param {string} line */
export function say(line) {
  lines.push(line);
}

/** @param {string} name A file of the published data. @returns {string} */
export function read_data(name) {
  const request = new XMLHttpRequest();
  request.open("GET", `data/${name}`, false);
  request.send();
  if (request.status !== 200) throw new Error(`cannot read ${name}`);
  return request.responseText;
}

/** @returns {number} The bytes of the current test's buffers that have not been destroyed. */
export function live_bytes() {
  return [...buffers].reduce((bytes, buffer) => bytes + buffer.size, 0);
}

export function startTest() {
  lines.length = 0;
  buffers.clear();
}

/** Has `observe` see the object and the result of each call of a method. */
function spy(type, method, observe) {
  const original = type.prototype[method];
  type.prototype[method] = function (...args) {
    const result = original.apply(this, args);
    observe(this, result);
    return result;
  };
}

spy(GPUDevice, "createBuffer", (_, buffer) => buffers.add(buffer));
spy(GPUBuffer, "destroy", (buffer) => buffers.delete(buffer));
spy(GPUAdapter, "requestDevice", (_, request) => request.then((device) => devices.push(device), () => {}));
