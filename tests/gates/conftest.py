import itertools
import json

import pytest
import yaml
from support import cli, write


class Bench:
    """A harness folder, and the commands that a user would give it."""

    def __init__(self, root):
        self.folder, self._root, self._numbers = root / "harness", root, itertools.count()

    def lay(self, files, **config):
        gap = {"heldApartRule": "The Mage sees the examples only.", **config.pop("gap", {})}
        config = {"name": "trial", "goal": "Make it better.", **config, "gap": gap}
        write(self.folder, {**files, "harness.yaml": yaml.safe_dump(config)})
        return self

    @staticmethod
    def lines(cases):
        return "".join(json.dumps(case) + "\n" for case in cases)

    def prove(self, files):
        candidate = write(self._root / f"candidate{next(self._numbers)}", files)
        ran = cli("prove", self.folder, candidate, "--json")
        assert ran.code in (0, 1), ran.err
        return ran.json

    def run(self, *flags, mage="openai:mage", rounds=1):
        flags = ("--mage", mage, "--approve", "all", "--rounds", rounds, "--json", *flags)
        return cli("run", self.folder, *flags)

    def refusal(self):
        ran = self.run(mage="manual", rounds=0)
        assert ran.code == 2, ran.err
        return ran.err

    def problem(self):
        """Why `check` finds the gate unsound."""
        ran = cli("check", self.folder, "--json")
        assert ran.code == 1, ran.err
        return ran.json["problems"][0]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
