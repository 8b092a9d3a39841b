def change(amount: int, coins: list[int]) -> list[int]:
    """Coins that add up to `amount`. Each kind may be used many times, and one kind is 1."""
    paid = []
    for coin in sorted(coins, reverse=True):
        count, amount = divmod(amount, coin)
        paid += [coin] * count
    return paid
