"""Run the tests in this folder against a real model: SmolLM2, served by llama.cpp on loopback.

The first run installs llama.cpp from conda-forge and fetches the model, both into .cache/live.
Further arguments go to pytest; `--serve` only serves the model, until Ctrl-C.
"""

import argparse
import contextlib
import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[1] / ".cache" / "live"
TOOLS = CACHE / "llama"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def step(about, *words, **env):
    print(about, flush=True)
    if subprocess.run(words, env={**os.environ, **env}).returncode:
        sys.exit(f"{about} failed.")


def install():
    if (done := TOOLS / "installed").exists():
        return
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not conda:
        sys.exit("llama.cpp comes from conda-forge: install micromamba, mamba or conda first.")
    shutil.rmtree(TOOLS, ignore_errors=True)
    create = (conda, "create", "-y", "-q", "-p", TOOLS, "--override-channels", "-c", "conda-forge")
    step("Installing llama.cpp", *create, "llama.cpp", "python=3.12", "pip")
    pip = (TOOLS / "bin/python", "-m", "pip", "install", "-qq")
    step("Installing the converter's libraries", *pip, "gguf", "huggingface_hub")
    done.touch()


def weights(model):
    path = CACHE / f"{model.rpartition('/')[2]}.gguf"
    if not path.exists():
        convert = (TOOLS / "bin/python", HERE / "convert.py", model, path)
        step(f"Fetching and converting {model}", *convert, HF_HUB_DISABLE_TELEMETRY="1")
    return path


def is_healthy(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as link:
        try:
            link.request("GET", "/health")
            return link.getresponse().status == 200
        except OSError:
            return False


@contextlib.contextmanager
def serving(path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [TOOLS / "bin/llama-server", "-m", path, "--host", "127.0.0.1", "--port", str(port)]
    words += ["--offline", "--no-ui", "-c", "4096", "-np", "1", "-t", "1", "--cache-ram", "0"]
    log = CACHE / "server.log"
    with log.open("wb") as file, subprocess.Popen(words, stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_healthy(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"llama-server did not start. See {log}.")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL, help="another size of SmolLM2")
    parser.add_argument("--serve", action="store_true")
    args, rest = parser.parse_known_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    install()
    with serving(weights(args.model)) as url:
        if args.serve:
            print(f"export OPENAI_BASE_URL={url}/v1 OPENAI_API_KEY=none", flush=True)
            with contextlib.suppress(KeyboardInterrupt):
                while True:
                    time.sleep(3600)
            return 0
        env = {**os.environ, "HELDAPART_LIVE_URL": url}
        return subprocess.run([sys.executable, "-m", "pytest", HERE, *rest], env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
