import string


def words(text):
    """The runs of ASCII letters in a text, in lower case."""
    found, word = [], ""
    for character in text + " ":
        if character in set(string.ascii_letters):
            word += character.lower()
        elif word:
            found.append(word)
            word = ""
    return found
