"""Serves a folder of test modules on 127.0.0.1, and runs them in headless Chromium. `scripts/test-browser` calls it."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

BROWSERS = 2
SECONDS_PER_TEST = 240
FLAGS = [
    "--headless=new",
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--disable-gpu-watchdog",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
] + ["--no-sandbox"] * (os.geteuid() == 0)


def read_prefixes(path: Path) -> tuple[str, ...]:
    lines = (line.partition("#")[0].strip() for line in path.read_text().splitlines())
    return tuple(filter(None, lines))


class Results:
    """The tests that have been handed out, and how they have ended."""

    def __init__(self, filters: list[str], left_out: tuple[str, ...]) -> None:
        self.filters, self.left_out = filters, left_out
        self.lock = threading.Lock()
        self.seen: set[str] = set()
        self.skipped = self.passed = 0
        self.failures: list[str] = []

    def claim(self, name: str) -> bool:
        with self.lock:
            if name in self.seen or self.filters and not any(part in name for part in self.filters):
                return False
            self.seen.add(name)
            self.skipped += name.startswith(self.left_out)
            return not name.startswith(self.left_out)

    def add(self, name: str, failure: str | None, lines: list[str], seconds: float) -> None:
        with self.lock:
            verdict = f"test {name} ... {'FAILED' if failure else 'ok'} ({seconds:.1f} s)"
            print(verdict, *(lines or [failure] if failure else lines), sep="\n", flush=True)
            if failure is None:
                self.passed += 1
            else:
                self.failures.append(name)


class Session(ThreadingHTTPServer):
    """The server of one browser, and the test that it is running."""

    def __init__(self, folder: Path, results: Results) -> None:
        super().__init__(("127.0.0.1", 0), partial(Handler, directory=str(folder)))
        self.results = results
        self.test: str | None = None
        self.heard_at = time.monotonic()
        self.is_done = threading.Event()


class Handler(SimpleHTTPRequestHandler):
    server: Session

    def do_POST(self) -> None:
        session, answer = self.server, True
        body: dict[str, Any] = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/claim":
            answer = session.results.claim(body["name"])
            session.test = body["name"] if answer else None
        elif self.path == "/result":
            session.results.add(**body, seconds=time.monotonic() - session.heard_at)
        else:
            session.is_done.set()
        session.heard_at = time.monotonic()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def run_browser(chromium: str, folder: Path, results: Results) -> None:
    """Runs tests until none is left. A browser that hangs in one is replaced."""
    while True:
        with Session(folder, results) as session, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
            threading.Thread(target=session.serve_forever, daemon=True).start()
            command = [chromium, *FLAGS, f"--user-data-dir={profile}", f"http://127.0.0.1:{session.server_port}/"]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as browser:
                while not session.is_done.wait(1) and browser.poll() is None:
                    if time.monotonic() - session.heard_at > SECONDS_PER_TEST:
                        break
                if browser.poll() is None:
                    os.killpg(browser.pid, signal.SIGKILL)
            session.shutdown()
        if not session.is_done.is_set():
            results.add(session.test or "Chromium", "the browser has hung or ended", [], 0)
        if session.is_done.is_set() or session.test is None:
            return


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chromium")
    parser.add_argument("folder", type=Path)
    parser.add_argument("filters", nargs="*", help="run only the tests whose names hold one of these")
    arguments = parser.parse_args()
    folder: Path = arguments.folder

    lowered: dict[str, list[str]] = {}
    for file in sorted(folder.glob("lowered/*/*.wgsl")):
        lowered.setdefault(f"lowered::{file.parent.name.replace('-', '::')}", []).append(str(file.relative_to(folder)))
    suites = sorted(file.name.removesuffix("_bg.wasm") for file in folder.glob("*_bg.wasm"))
    (folder / "job.json").write_text(json.dumps({"suites": suites, "lowered": lowered}))

    here = Path(__file__).parent
    left_out = read_prefixes(here / "native-only.txt")
    if not os.environ.get("USM_LONG"):
        left_out += read_prefixes(here.parent / "slow.txt")
    results = Results(arguments.filters, left_out)
    with ThreadPoolExecutor(BROWSERS) as pool:
        list(pool.map(lambda _: run_browser(arguments.chromium, folder, results), range(BROWSERS)))
    print(*(f"failed: {name}" for name in results.failures), sep="\n")
    modules = sum(map(len, lowered.values()))
    print(f"{results.passed} passed; {len(results.failures)} failed; {results.skipped} left out; {modules} lowered modules")
    return 1 if results.failures or results.passed == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
