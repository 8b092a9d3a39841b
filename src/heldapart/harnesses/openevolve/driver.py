"""Runs in the sandbox, under the project's Python: driver.py EVALUATOR PROGRAM SEED RESULT."""

import importlib
import importlib.util
import inspect
import json
import numbers
import os
import random
import sys
import types
from typing import Any


class EvaluationResult:
    """Stands in for OpenEvolve's class of this name, where that is not installed."""

    def __init__(self, metrics: Any, artifacts: Any = None) -> None:
        self.metrics, self.artifacts = metrics, artifacts or {}

    @classmethod
    def from_dict(cls, metrics: Any) -> "EvaluationResult":
        return cls(metrics)

    def to_dict(self) -> Any:
        return self.metrics


def main(evaluator: str, program: str, seed: str, result: str) -> None:
    sys.path[0] = os.path.dirname(os.path.abspath(evaluator))
    if not importlib.util.find_spec("openevolve"):  # evaluators import it for this one class
        for name in ("openevolve", "openevolve.evaluation_result"):
            sys.modules[name] = types.ModuleType(name)
            vars(sys.modules[name])["EvaluationResult"] = EvaluationResult
    module = importlib.import_module(os.path.basename(evaluator).removesuffix(".py"))
    random.seed(int(seed))
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(int(seed))
    found = module.evaluate(os.path.abspath(program))
    if inspect.iscoroutine(found):
        found = importlib.import_module("asyncio").run(found)
    metrics = getattr(found, "metrics", found)
    if not isinstance(metrics, dict):
        sys.exit(f"evaluate() returned a {type(metrics).__name__}, and not a dict of scores")
    scores = {
        str(name): float(value)
        for name, value in metrics.items()
        if isinstance(value, numbers.Real) and not isinstance(value, bool)
    }
    others = {**metrics, **getattr(found, "artifacts", {})}
    said = {str(name): str(value)[:2000] for name, value in others.items() if name not in scores}
    with open(result, "w", encoding="utf-8") as file:
        json.dump({"scores": scores, "said": said}, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
