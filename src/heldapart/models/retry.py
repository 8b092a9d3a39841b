"""What a failed attempt means: try again, or stop and tell the user what to mend."""

import random
import re

from heldapart.core.errors import BadInput, Blocked, HeldapartError
from heldapart.core.terminal import clip
from heldapart.models.settings import SeatSettings
from heldapart.models.transport import Failure, Transport

FIRST_PAUSE = 1.0
"""Seconds. Each further pause is twice as long, up to `_MOST_DOUBLED` times this."""
OVERLOAD_RETRIES = 10  # whose pauses add up to about five minutes
LONGEST_PAUSE = 300
"""Seconds. A server that asks for more blocks the run, which can be resumed later."""
_MOST_DOUBLED = 64

_TOO_LONG = re.compile(
    r"context[ _]?(?:length|window|size)|prompt is too long|too many tokens|maximum context", re.I
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_error", re.I)
_FILTERED = re.compile(
    r"content[ _]?(?:filter|policy|management policy|exists risk)|ResponsibleAIPolicy"
    r"|(?:prompt|input) was flagged|data_?inspection_?failed|PROHIBITED_CONTENT",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[ _-]?key", re.I)


class PromptTooLong(BadInput):
    """The request does not fit the model's context window."""


def pause(failure: Failure, attempt: int, settings: SeatSettings) -> float | None:
    """Seconds to wait after attempt 0, 1, …; None if trying again would not help."""
    is_patient = _is_overload(failure) and "retries" not in settings.model_fields_set
    if attempt >= (OVERLOAD_RETRIES if is_patient else settings.retries):
        return None
    if not _is_passing(failure) or _NO_CREDIT.search(failure.text):
        return None
    backoff = FIRST_PAUSE * min(2.0**attempt, _MOST_DOUBLED) * random.uniform(0.85, 1)
    if failure.wait is None:
        return backoff if failure.status else backoff / 4  # most often no server is running
    if failure.wait > LONGEST_PAUSE:
        return None
    return max(failure.wait, backoff) if attempt else failure.wait


def is_filtered(failure: Failure) -> bool:
    """Whether a content filter stopped this one request, as Azure's does with HTTP 400."""
    return failure.status in (400, 403, 422, 451) and bool(_FILTERED.search(failure.text))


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
    named = [name for name in transport.settings.params if name in failure.text]
    advice = "Check the model name and the seat's `params` and `max_tokens`."
    if named:
        advice = f"Change `{named[0]}` in the seat's `params`, or remove it."
    return BadInput(f"{who} refused the request: {said}.", advice)


def _is_overload(failure: Failure) -> bool:
    return failure.status in (429, 503, 529) or "overloaded" in failure.text.lower()


def _is_passing(failure: Failure) -> bool:
    return failure.status is None or failure.status in (408, 409, 425, 429) or failure.status >= 500
