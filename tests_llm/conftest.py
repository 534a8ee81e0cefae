"""A real Ollama on loopback, serving a real model. What it downloads stays in .cache/llm."""

import os
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from real_servers import free_port
from support import ROOT

CACHE = ROOT / ".cache" / "llm"
WEIGHTS = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "model.safetensors")
GENTLY = ["nice"] if shutil.which("nice") else []


def ollama_program():
    own = CACHE / "ollama" / "bin" / "ollama"
    if not own.exists() and (installed := shutil.which("ollama")):
        return installed
    if not own.exists():
        installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if installer is None:
            pytest.fail("Install Ollama, or micromamba so that these tests can fetch it from conda-forge.", False)
        where = ["-p", CACHE / "ollama", "--override-channels", "-c", "conda-forge"]
        subprocess.run([installer, "create", "-y", "-q", *where, "ollama=*=cpu*"], check=True)
    return own


def download_weights():
    if all((CACHE / "weights" / name).exists() for name in FILES):
        return
    tools = CACHE / "hub"
    subprocess.run([sys.executable, "-m", "venv", tools], check=True)
    subprocess.run([tools / "bin" / "pip", "install", "--quiet", "huggingface_hub>=1"], check=True)
    env = {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HOME": str(tools / "home")}
    command = [tools / "bin" / "hf", "download", WEIGHTS, *FILES, "--local-dir", CACHE / "weights"]
    subprocess.run(command, env=env, check=True)


@pytest.fixture(scope="session")
def ollama():
    """The URL of an Ollama of our own, which has the model `smol`."""
    program, address = ollama_program(), f"127.0.0.1:{free_port()}"
    download_weights()
    home = CACHE / "home"
    home.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("Modelfile"), CACHE)
    own = {"HOME": str(home), "OLLAMA_MODELS": str(home / "models"), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    env = {**os.environ, **own}
    with (
        (CACHE / "ollama.log").open("w") as log,
        subprocess.Popen([*GENTLY, program, "serve"], env=env, stdout=log, stderr=log) as server,
    ):
        try:
            _wait_for(server, f"http://{address}")
            subprocess.run([*GENTLY, program, "create", "smol"], cwd=CACHE, env=env, stderr=log, check=True)
            yield f"http://{address}"
        finally:
            server.terminate()


def _wait_for(server, url):
    direct, deadline = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.monotonic() + 60
    while True:
        try:
            return direct.open(url, timeout=5).close()
        except OSError:
            assert server.poll() is None, f"Ollama stopped: see {CACHE / 'ollama.log'}"
            assert time.monotonic() < deadline, "Ollama never listened"
            time.sleep(0.1)
