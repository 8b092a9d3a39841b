def count_pairs(numbers: list[int], total: int) -> int:
    """How many pairs of the numbers add up to `total`."""
    pairs = 0
    for i in range(len(numbers)):
        for j in range(i):
            if numbers[i] + numbers[j] == total:
                pairs += 1
    return pairs
