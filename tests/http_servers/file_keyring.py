"""A keyring in a JSON file, so that no test touches the real one."""

import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend


def keyring_env(path):
    return {
        "PYTHON_KEYRING_BACKEND": "http_servers.file_keyring.FileKeyring",
        "PYTHONPATH": str(Path(__file__).parent.parent),
        "TEST_KEYRING": str(path),
        "OPENAI_API_KEY": "",
        "ANTHROPIC_API_KEY": "",
    }


def entries(path):
    return json.loads(path.read_text()) if path.exists() else {}


class FileKeyring(KeyringBackend):
    priority = -1  # used only where it is named

    @property
    def path(self):
        return Path(os.environ["TEST_KEYRING"])

    def get_password(self, service, username):
        return entries(self.path).get(f"{service}/{username}")

    def set_password(self, service, username, password):
        self.path.write_text(json.dumps({**entries(self.path), f"{service}/{username}": password}))

    def delete_password(self, service, username):
        kept = entries(self.path)
        del kept[f"{service}/{username}"]
        self.path.write_text(json.dumps(kept))
