"""Seeded random modules, and the ways in which people save them."""

import codecs

_INFIX = ("+", "-", "*", "//", "%", "&", "|", "^", ">>", "and", "or", "<", "<=", "==", "!=", "and", "or")


def expression(random, depth=2):
    if depth == 0:
        return random.choice(["a", "b", "1", "0x2", "3", "True", "len('é Ü'.lower())"])
    one, other, third = (expression(random, random.randrange(depth)) for _ in range(3))
    operator, second = random.choices(_INFIX, k=2)
    return random.choice(
        [
            f"{one} {operator} {other} {second} {third}",
            f"({one}  # so\n  {operator} {other})",
            f"(not {one})",
            f"-a ** 2 {operator} ~b",
            f"({one} if {other} else {third})",
            f"max({one}, {other},)",
            f"max(\n  {one},\n  {other}\n)",
            f"(lambda c=({one}): c)()",
            f"(({one}) in [{other}])",
        ]
    )


def function(random, name):
    def value():
        return expression(random)

    statements = [
        f"a = {value()}",
        f"b += {value()}; a -= 1",
        f"if {value()}:\n\t\treturn {value()}",
        f"for c in (1, 2):\n\t\tif {value()}: {random.choice(['break', 'continue'])}\n\t\ta += c",
        f"match a:\n\t\tcase 1 | -2: b = {value()}\n\t\tcase _:\n\t\t\tb = 4",
    ]
    body = "\n\t".join([*random.sample(statements, 2), f"return a, b, {value()}"])
    return f"def {name}(a, b=2):\n\t{body}\n"


def module(random):
    return f"{function(random, 'first')}\n\f\n{function(random, 'größe')}".replace(
        "\t", random.choice(["\t", "    "])
    )


SAVED = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 5).encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}
