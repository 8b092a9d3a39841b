"""Every call to a model: budgeted before it is made, logged after, and never paid for twice.

Events: `call`, under the caller's key, for an answer; `call-failed` for each failed attempt.
"""

import contextlib
import dataclasses
import itertools
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from heldapart.core.errors import BadInput, Blocked
from heldapart.ledger.events import Called, CallFailed
from heldapart.ledger.journal import Journal, Tally
from heldapart.models import prices, retry
from heldapart.models.budget import Budget, Claim, Meter
from heldapart.models.messages import (
    Completion,
    Reply,
    Request,
    Usage,
    most_tokens,
    split_reasoning,
    whole,
)
from heldapart.models.model import Model, seat_settings
from heldapart.models.settings import SeatSettings
from heldapart.models.transport import Failure

__all__ = ["Calls", "Model", "Reply", "Request"]


@dataclasses.dataclass(frozen=True)
class _Asked:
    model: Model
    request: Request
    role: str
    key: str
    private: bool


class Calls:
    """One run's way to its models. Safe to use from many threads."""

    def __init__(
        self,
        journal: Journal[Tally],
        budget: Budget | None = None,
        seats: Mapping[str, Mapping[str, Any]] | None = None,
        elapsed: Callable[[], float] | None = None,
    ) -> None:
        started = time.monotonic()
        self.journal, self.budget, self.seats = journal, budget or Budget(), seats or {}
        self._meter = Meter(
            self.budget, lambda: self.spend, elapsed or (lambda: time.monotonic() - started)
        )
        self._models: dict[tuple[str, str], Model] = {}
        self._warned: set[Model] = set()
        self._busy: set[str] = set()
        self._freed = threading.Condition()
        self.closed = threading.Event()

    @property
    def spend(self) -> Mapping[str, Any]:
        return self.journal.state.spend

    def model(self, spec: str, settings: Mapping[str, Any] | SeatSettings | None = None) -> Model:
        """The model that a spec or a seat's name means. It is checked now and called later."""
        if spec in self.seats:
            checked = seat_settings({**dict(self.seats[spec]), **dict(settings or {})}, spec)
            if not checked.mage:
                raise BadInput(f"Seat `{spec}` names no model.", "Add `mage: openai:MODEL` to it.")
            spec = checked.mage
        else:
            checked = seat_settings(settings, spec)
        name = (spec, repr(checked))
        if name not in self._models:
            self._models.setdefault(name, self.admit(Model.of(spec, checked, self.seats)))
        return self._models[name]

    def admit(self, model: Model, price: str = "{input: …, output: …}") -> Model:
        """Refuse a model whose cost the budget could not follow."""
        if self.budget.money is not None and model.price is None:
            unit = "per million tokens" if "input" in price else "a call"
            why = ""
            if model.listed_as:
                why = " List prices need the `litellm` extra, whose table must cover the model"
                why += " and its `params`." if model.settings.params else "."
            raise BadInput(
                f"There is a money budget, but the price of {model.spec} is unknown.{why}",
                f"Give it in US dollars {unit} on a named seat in harness.yaml, and use the "
                f'seat by its name: seats: {{mine: {{mage: "{model.spec}", price: {price}}}}}',
            )
        return model

    def forecast(self, model: Model, request: Request) -> dict[str, Any]:
        """One call: its likely prompt, and the tokens and money that it cannot exceed."""
        claim = model.claims(request)[0]
        return {
            "model": model.spec,
            "prompt_tokens": request.likely_tokens(),
            "max_tokens": claim.max_tokens,
            "tokens": claim.tokens,
            "money": claim.money,
        }

    def ask(
        self, model: Model, request: Request, *, role: str, key: str, private: bool = False
    ) -> Reply:
        """The model's reply. A key that was answered before gets that answer, free of charge.

        Raises OverBudget, Blocked (an outage) or BadInput (a wrong key, name or setting).
        `private` keeps the request and the reply out of everything that leaves the ledger.
        """
        with self._alone(key):
            if stored := self.stored(key):
                return stored
            asked = _Asked(model, request, role, key, private)
            for attempt in itertools.count():
                with self._meter.reserve(*model.claims(request)) as claim:
                    try:
                        completion, seconds = self._attempt(model, request, claim)
                    except Failure as error:
                        failure, pause = error, retry.pause(error, attempt, model.settings)
                        self._log_failure(asked, claim, failure, pause)
                    else:
                        return self._log(asked, claim, completion, seconds)
                left = self._meter.seconds_left()
                if pause is None:
                    break
                self.closed.wait(min(pause, left))
            raise retry.explain(failure, model.spec, model.transport, attempt + 1)

    def stored(self, key: str) -> Reply | None:
        called = self.journal.get(Called, key)
        return _reply(called, self.journal.ledger.get(called.reply)) if called else None

    def close(self) -> None:
        """Start no further attempt, and let go of the connections."""
        self.closed.set()
        for model in list(self._models.values()):
            model.transport.close()

    @contextlib.contextmanager
    def _alone(self, key: str) -> Iterator[None]:
        """A second thread with the same key waits for the first one's answer."""
        with self._freed:
            self._freed.wait_for(lambda: key not in self._busy)
            self._busy.add(key)
        try:
            yield
        finally:
            with self._freed:
                self._busy.remove(key)
                self._freed.notify_all()

    def _attempt(self, model: Model, request: Request, claim: Claim) -> tuple[Completion, float]:
        if self.closed.is_set():
            raise Blocked("The run is stopping.")
        transport = model.transport
        transport.client()  # an SDK's import is no part of the model's latency
        seconds, started = min(model.settings.timeout, self._meter.seconds_left()), time.monotonic()
        try:
            completion = _tidy(transport.send(request, claim.max_tokens, seconds), model)
        except (AttributeError, LookupError, TypeError) as error:
            raise Failure(f"the answer is not shaped as this API's are ({error!r})") from None
        except Failure as failure:
            if not retry.is_filtered(failure):
                raise
            completion = Completion("", "refused", usage=None if failure.billed else Usage())
        transport.tier = completion.tier or transport.tier
        return completion, round(time.monotonic() - started, 4)

    def _warning(self, model: Model, request: Request, completion: Completion) -> str:
        """Some servers, Ollama among them, cut a prompt that is too long and do not say so."""
        usage = completion.usage
        read = usage.tokens - usage.output if usage else 0
        if not read or model in self._warned or not _is_too_few(read, request):
            return ""
        self._warned.add(model)
        return (
            f"{model.spec} read only {read:,} tokens of a prompt of about "
            f"{request.likely_tokens():,}, so its server probably cut the prompt. Give the server "
            "more context (Ollama: OLLAMA_CONTEXT_LENGTH), or lower the seat's `context_tokens`."
        )

    def _log(self, asked: _Asked, claim: Claim, completion: Completion, seconds: float) -> Reply:
        """Usage that the server did not state is charged at its upper bound, and is not counted."""
        model, request, ledger = asked.model, asked.request, self.journal.ledger
        answer = {
            "type": "heldapart.reply/1",
            "text": completion.text,
            "ending": completion.ending,
            "reasoning": completion.reasoning,
            "served_by": completion.served_by,
            "extra": dict(completion.extra),
        }
        written = min(most_tokens(completion.text + completion.reasoning), claim.max_tokens)
        charged = completion.usage or Usage(request.most_tokens(), written)
        money = prices.cost(model.current_price(), charged)
        with self.journal.transaction():
            event = Called(
                role=asked.role,
                model=model.spec,
                prompt=request.prompt,
                request=ledger.put(_request_object(model, request, claim), private=asked.private),
                reply=ledger.put(answer, private=asked.private),
                ending=completion.ending,
                usage=(completion.usage or Usage()).as_dict(),
                money=money,
                estimated=completion.usage is None,
                seconds=seconds,
                bound=None if completion.usage else charged.tokens,
                warning=self._warning(model, request, completion),
            )
            self.journal.record(event, asked.key)
        return _reply(event, answer)

    def _log_failure(
        self, asked: _Asked, claim: Claim, failure: Failure, pause: float | None
    ) -> None:
        event = CallFailed(
            role=asked.role,
            model=asked.model.spec,
            prompt=asked.request.prompt,
            key=asked.key,
            status=failure.status,
            error=None if asked.private else whole(retry.words(failure, asked.model.transport)),
            pause=pause and round(pause, 1),
        )
        if failure.billed:
            usage, money = Usage().as_dict(), claim.money
            event = dataclasses.replace(
                event, usage=usage, money=money, estimated=True, bound=claim.tokens
            )
        self.journal.record(event)


def _tidy(completion: Completion, model: Model) -> Completion:
    """Keys out, and the reasoning that open models write inline moved to where it belongs."""
    text, reasoning, served_by = (
        model.transport.redactor.reply(whole(part))
        for part in (completion.text, completion.reasoning, completion.served_by)
    )
    inline, text = split_reasoning(text)
    empty = completion.ending == "complete" and not text.strip() and not completion.extra
    return dataclasses.replace(
        completion,
        text=text,
        reasoning=reasoning + inline,
        served_by=served_by[:200],
        ending="empty" if empty else completion.ending,
    )


def _is_too_few(tokens: int, request: Request) -> bool:
    """A word takes at least one token. A count near a power of two is a context's size."""
    if request.likely_tokens() < max(1.5 * tokens, 2500):
        return False
    words = sum(len(re.findall(r"[^\W_]+", text)) for text in request.texts())
    is_round = any(abs(tokens - 2**power) <= 8 for power in range(10, 18))
    return tokens < 0.8 * words or (is_round and request.most_tokens() > 5.5 * tokens)


def _request_object(model: Model, request: Request, claim: Claim) -> dict[str, Any]:
    return {
        "type": "heldapart.request/1",
        "model": model.spec,
        "prompt": request.prompt,
        "system": whole(request.system),
        "messages": request.messages(),
        "schema": request.schema and dict(request.schema),
        "max_tokens": claim.max_tokens,
        "params": model.settings.params,
    }


def _reply(event: Called, answer: Mapping[str, Any]) -> Reply:
    return Reply(
        answer["text"],
        answer["ending"],
        answer["reasoning"],
        Usage(**event.usage),
        event.money,
        event.seconds,
        {name: getattr(event, name) for name in ("model", "prompt", "request", "reply")},
        answer["extra"],
    )
