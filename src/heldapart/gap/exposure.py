"""What a home remembers about rows: which were shown to a Mage, and whose α the others spend.

Both follow a row's content, so renaming, reordering, editing or re-splitting a file resets neither.
"""

import heapq
from collections.abc import Iterable, Sequence

from heldapart.core.cases import Case
from heldapart.gap.accounts import merge
from heldapart.gap.sources import Bank, identify
from heldapart.ledger import rows
from heldapart.ledger.store import Ledger

MOST_EXAMPLES = 1000


def choose_shown(ledger: Ledger, bank: Bank, examples: Sequence[Case]) -> frozenset[int]:
    """The rows of a bank that are examples now, or were in any earlier run."""
    if bank.is_split:
        return split(ledger, bank)
    now = {identify(case)[0] for case in examples}
    shown: set[int] = set()
    for page in bank.ids():
        before = rows.among(ledger, "shown_rows", (row for _, row, _ in page))
        shown.update(n for n, row, _ in page if row in now or row in before)
    return frozenset(shown)


def split(ledger: Ledger, bank: Bank) -> frozenset[int]:
    """The rows that become examples: about half, whole groups at a time.

    A group that was shown before stays an example, and one that was sealed before stays sealed.
    """
    shown: set[int] = set()
    new: list[int] = []
    for page in bank.ids():
        groups = {group for _, _, group in page}
        before = rows.among(ledger, "shown_rows", groups)
        shown.update(n for n, _, group in page if group in before)
        fresh = groups - before - rows.among(ledger, "bank_rows", groups)
        new = heapq.nsmallest(MOST_EXAMPLES, {*new, *fresh})  # a hash is a random order
    members: dict[int, list[int]] = {group: [] for group in new}
    for page in bank.ids():
        for n, _, group in page:
            if group in members:
                members[group].append(n)
    for numbers in members.values():
        if len(shown) >= min(bank.size // 2, MOST_EXAMPLES):
            break
        shown.update(numbers)
    return frozenset(shown)


def record_shown(ledger: Ledger, examples: Sequence[Case]) -> None:
    rows.mark_shown(ledger, [number for case in examples for number in identify(case)])


def accounts_of(ledger: Ledger, bank: Bank) -> set[str]:
    """The accounts that any of a bank's sealed rows have been charged to."""
    return {name for page in _sealed(bank) for name in rows.accounts(ledger, page)}


def enrol(ledger: Ledger, bank: Bank, name: str) -> str:
    """Put a bank's sealed rows on one account, which bears all that any of them has spent."""
    with ledger.transaction():
        account = merge(ledger, accounts_of(ledger, bank)) or name
        for page in _sealed(bank):
            rows.put_on_account(ledger, page, account)
    return account


def _sealed(bank: Bank) -> Iterable[list[int]]:
    return ([g for n, _, g in page if n not in bank.shown] for page in bank.ids())
