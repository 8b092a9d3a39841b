def change(amount: int, coins: list[int]) -> list[int]:
    """Coins that add up to `amount`. Each kind may be used many times, and one kind is 1."""
    best: list[list[int]] = [[]]
    for total in range(1, amount + 1):
        last = min((c for c in coins if c <= total), key=lambda c: len(best[total - c]))
        best.append([*best[total - last], last])
    return best[amount]
