"""Small programs, made at random."""


def expression(rng, names, depth=2):
    if not depth:
        return rng.choice([*names, str(rng.randrange(4))])
    a, b, c = (expression(rng, names, rng.randrange(depth)) for _ in range(3))
    forms = [
        f"({a} {rng.choice(['+', '-', '*', '&', '<', '==', 'and', 'or'])} {b})",
        f"({a} if {b} else {c})",
        f"(\n{a}\n+ {b})",
        f"max({a}, {b})",
        f"(lambda z={a}: z + {b})()",
        f"sum(k + {a} for k in range(2))",
        f"len(f'é{{a}}') * {b}",
        f"(not {a})",
    ]
    return rng.choice(forms)


def program(rng):
    """A module whose functions each take a number and return one."""
    shapes = [
        "def {name}(a, b={constant}):\n    if {0}:\n        return {1}\n    return a",
        "def {name}(a):\n    b = K\n    for _ in range(a):\n        b += {0}\n    return b",
        "def {name}(a, b=K):\n    try:\n        return 6 // {0}\n    except ZeroDivisionError:\n        return {1}",
        "def make_{name}(b):\n    def inner(a):\n        return {0}\n    return inner\n{name} = make_{name}(K)",
        "@functools.cache\ndef {name}(a, b=K):\n    return {0}",
        "class C{name}:\n    b = {constant}\n    def get(self, a):\n        b = self.b\n        return {0}\n"
        "{name} = C{name}().get",
    ]
    parts = ["import functools", "K = 2"]
    for number, shape in enumerate(rng.sample(shapes, 3)):
        expressions = [expression(rng, ["a", "b", "K"]) for _ in range(2)]
        parts.append(shape.format(*expressions, name=f"f{number}", constant=rng.randrange(3)))
    return "\n\n".join(parts) + "\n"
