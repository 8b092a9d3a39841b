def slugify(title: str, most: int) -> str:
    """Lower-case words joined by hyphens, in at most `most` characters."""
    if title == "":
        return ""
    title = title.strip()
    title = title.lower()
    title = title.replace("&", " and ")
    words: list[str] = []
    for piece in title.split():
        word = "".join(letter for letter in piece if letter.isalnum())
        if word and len(word) > 0:
            words.append(word.lower())
    if len(words) == 0:
        return ""
    slug = "-".join(words)
    if len(slug) > most:
        slug = slug[:most]
    return slug.rstrip("-")
