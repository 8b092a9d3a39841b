"""What a failed attempt means: try again, or stop and tell the user what to mend."""

import random
import re

from heldapart.core.errors import BadInput, Blocked, HeldapartError
from heldapart.core.terminal import clip
from heldapart.models.transport import Failure, Transport

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 60
"""Seconds. A server that asks for more blocks the run, which can be resumed later."""

_TOO_LONG = re.compile(
    r"context[ _]?(?:length|window|size)|prompt is too long|too many tokens|maximum context", re.I
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_error", re.I)
_BAD_KEY = re.compile(r"api[ _-]?key", re.I)


class PromptTooLong(BadInput):
    """The request does not fit the model's context window."""


def pause(failure: Failure, attempt: int) -> float | None:
    """Seconds to wait before trying again; None if that would not help."""
    if not _is_passing(failure) or _NO_CREDIT.search(failure.text):
        return None
    if failure.wait is not None:
        return failure.wait if failure.wait <= LONGEST_PAUSE else None
    return min(FIRST_PAUSE * 2.0**attempt, LONGEST_PAUSE) * random.uniform(0.75, 1)


def words(failure: Failure, transport: Transport) -> str:
    """The failure in one line that holds no key."""
    status = f"HTTP {failure.status}: " if failure.status else ""
    return (status + clip(transport.redactor.error(failure.text), 300)).rstrip(":. ")


def explain(failure: Failure, spec: str, transport: Transport, attempts: int) -> HeldapartError:
    access, status, said = transport.access, failure.status, words(failure, transport)
    who = f"{spec} at {access.host}" if access.host else spec
    if status == 402 or _NO_CREDIT.search(failure.text):
        return Blocked(f"{who} has no credit left: {said}.", "Add some, then resume.")
    if _is_passing(failure):
        if failure.wait is not None and failure.wait > LONGEST_PAUSE:
            return Blocked(
                f"{who} asks for a wait of {failure.wait:.0f} s: {said}.", "Resume then."
            )
        tries = f" in {attempts} attempts" if attempts > 1 else ""
        advice = "Resume when it is back."
        if "timed out" in said:
            advice = "Resume, or give the seat a longer `timeout`."
        return Blocked(f"{who} gave no answer{tries}: {said}.", advice)
    if status == 413 or _TOO_LONG.search(failure.text):
        return PromptTooLong(
            f"The prompt is too long for {who}: {said}.",
            "Lower the seat's `context_tokens` or `max_tokens`, or give the server more context.",
        )
    if status in (401, 403) or _BAD_KEY.search(failure.text):
        if access.variable:
            advice = f"Set {access.variable} to a key that may use this model."
        else:
            advice = "Name the environment variable that holds its key in the seat's `api_key_env`."
        return BadInput(f"{who} refused the API key: {said}.", advice)
    if status == 404:
        return BadInput(
            f"{who} was not found: {said}.",
            f"Check the model name `{transport.name}`"
            + (
                ", and the base URL: OpenAI's ends in /v1, Anthropic's does not."
                if access.host
                else "."
            ),
        )
    return BadInput(
        f"{who} refused the request: {said}.",
        "Check the model name and the seat's `params` and `max_tokens`.",
    )


def _is_passing(failure: Failure) -> bool:
    return failure.status is None or failure.status in (408, 409, 425, 429) or failure.status >= 500
