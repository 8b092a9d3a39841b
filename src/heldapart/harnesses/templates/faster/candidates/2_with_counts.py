def count_pairs(numbers: list[int], total: int) -> int:
    """How many pairs of the numbers add up to `total`."""
    pairs = 0
    seen: dict[int, int] = {}
    for number in numbers:
        pairs += seen.get(total - number, 0)
        seen[number] = seen.get(number, 0) + 1
    return pairs
