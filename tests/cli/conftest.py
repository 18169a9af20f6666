import json
import signal

import pytest

from jaxatc.cli import main


class Command:
    """Runs `jaxatc` in this process, which keeps compiled programs between tests."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *words, status=0):
        handler = signal.getsignal(signal.SIGTERM)
        actual = main([str(word) for word in words])
        signal.signal(signal.SIGTERM, handler)
        printed = self.capsys.readouterr()
        assert actual == status, printed.err
        return printed

    def json(self, *words, status=0):
        return json.loads(self(*words, "--json", status=status).out)

    def refusal(self, *words):
        printed = self(*words, status=2)
        assert printed.out == ""
        assert printed.err.count("\n") == 1
        return printed.err


@pytest.fixture
def jaxatc_command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
