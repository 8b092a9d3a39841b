"""What a dishonest key holder can do to a bundle, with nothing but the formats to go by."""

import copy
import io
import json
import zipfile

from heldapart import Candidate
from heldapart.attestation.canonical import body, canonical, digest
from heldapart.attestation.records import sign
from heldapart.gap.seeds import seed_of
from heldapart.ledger import bundle


def entries_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(entries, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in entries.items() if isinstance(entries, dict) else entries:
            archive.writestr(name, data)
    return buffer.getvalue()


def path_of(name):
    return "objects/" + name.removeprefix("sha256:")


def places(value, path=()):
    """The path of every value inside a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def at(value, path):
    for key in path:
        value = value[key]
    return value


def changed(value, path, new):
    """A copy with one value replaced, or with `...` removed."""
    value = copy.deepcopy(value)
    if new is ...:
        del at(value, path[:-1])[path[-1]]
    else:
        at(value, path[:-1])[path[-1]] = new
    return value


class Forgery:
    """Edit `head` and `log`; `bundle()` makes every hash and signature agree with them."""

    def __init__(self, data, key):
        self.entries, self.key = entries_of(data), key
        self.was = json.loads(self.entries.pop("bundle.json"))["head"]
        self.head = json.loads(self.entries.pop(path_of(self.was)))
        self._log_path = f"runs/{self.head['trace']['run']}.json"
        self.log = json.loads(self.entries[self._log_path])

    def get(self, name):
        return json.loads(self.entries[path_of(name)])

    def take(self, name):
        return json.loads(self.entries.pop(path_of(name)))

    def put(self, data):
        data = data if isinstance(data, bytes) else body(data)
        self.entries[path_of(digest(data))] = data
        return digest(data)

    def pass_off(self, source):
        """Say that this source was the candidate, with its true size and the seed that fits it."""
        trace, witness = self.head["trace"], self.head["witness"]
        old = trace["candidate"]
        ((file, blob),) = self.take(old)["files"].items()
        del self.entries[path_of(blob)]
        self.put(source.encode())
        new = self.put(Candidate({file: source.encode()}).tree)
        trace |= {"candidate": new, "metrics": {"bytes": len(source)}}
        witness["seed"] = seed_of(self.log["secret"], new, witness["attempt"])
        self.log = json.loads(json.dumps(self.log).replace(old, new))

    def bundle(self, log_key=None):
        head = sign(self.head, self.key)
        self.kappa = self.put(head)
        log = json.loads(json.dumps(self.log).replace(self.was, self.kappa))
        self.entries[self._log_path] = canonical(sign(log, log_key or self.key))
        return bundle.write(self.kappa, self.entries)
