"""GEPA in its "generalization" mode: it learns from the examples and chooses on held-out cases."""

import functools
import sys
from pathlib import Path

import evaluator
import openai
from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything

client = openai.OpenAI()
load_once = functools.lru_cache(8)(evaluator.load)


def ask(prompt):
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    reply = client.chat.completions.create(model="loopback", messages=messages)
    return reply.choices[0].message.content


def evaluate(candidate, example):
    return evaluator.score(candidate, [example], load_once), {"case": str(example)}


result = optimize_anything(
    seed_candidate=Path("solution.py").read_text().strip(),  # as it strips the model's code
    evaluator=evaluate,
    dataset=evaluator.EXAMPLES,
    valset=evaluator.HELD_OUT,
    objective=evaluator.TASK["goal"],
    config=GEPAConfig(
        # Its threads would only add to the cost of so short an evaluation, and disturb a timed one.
        engine=EngineConfig(
            run_dir="out", max_candidate_proposals=int(sys.argv[1]), parallel=False
        ),
        reflection=ReflectionConfig(reflection_lm=ask),
    ),
)
Path("best.py").write_text(result.best_candidate)
