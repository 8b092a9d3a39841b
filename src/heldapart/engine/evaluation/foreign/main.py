"""What the sandbox calls. A gate's imports are slow, so a lone generator does without them."""

from collections.abc import Mapping
from typing import Any

from heldapart.engine.evaluation.foreign.host import Host


def _gate(plan: Mapping[str, Any]) -> dict[str, Any]:
    from heldapart.engine.evaluation.foreign.hosting import HostedGate

    return HostedGate(_host, plan).facts()


_host = Host()
_host.operations["gate"] = _gate
step = _host.step
