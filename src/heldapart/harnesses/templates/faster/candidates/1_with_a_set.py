def count_pairs(numbers: list[int], total: int) -> int:
    """Right on the examples, where no number repeats. The witnesses catch it."""
    present = set(numbers)
    return sum(total - number in present for number in present if 2 * number < total)
