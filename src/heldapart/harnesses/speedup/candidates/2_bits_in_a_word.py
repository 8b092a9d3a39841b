def distance(a: str, b: str) -> int:
    """Myers's bit-parallel method as it is written in C. It is wrong past 64 letters."""
    word = (1 << 64) - 1
    places: dict[str, int] = {}
    for i, letter in enumerate(a):
        places[letter] = places.get(letter, 0) | 1 << i
    up, down = word & ((1 << len(a)) - 1), 0
    mask = up
    for letter in b:
        same = places.get(letter, 0) | down
        same |= ((same & up) + up) ^ up
        rise = (down | ~(same | up)) << 1 | 1
        up, down = ((same & up) << 1 | ~(same | rise)) & mask, same & rise & mask
    return len(b) + up.bit_count() - down.bit_count()
