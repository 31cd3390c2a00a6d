"""examples/json.ant, with Python's `json` as the oracle."""

import json
import random

import pytest
from harness import CONFIGURATIONS, ROOT, build_program

SOURCE = ROOT / "examples" / "json.ant"


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    return build_program(SOURCE, tmp_path_factory.mktemp("json"), CONFIGURATIONS["O3"])


def random_value(generator, depth=4):
    def text():
        return "".join(generator.choices('ab "\\/\n\t\b\f\0\x1fé→😀', k=generator.randrange(5)))

    size = range(generator.randrange(5))
    makers = [
        lambda: generator.choice((None, True, False)),
        lambda: generator.randrange(-(10**25), 10**25) // 10 ** generator.randrange(25),
        lambda: generator.uniform(-1, 1) * 10 ** generator.randrange(-30, 30),
        text,
        lambda: [random_value(generator, depth - 1) for _ in size],
        lambda: {text(): random_value(generator, depth - 1) for _ in size},
    ]
    return generator.choice(makers[:4] + makers[4:] * 3 * bool(depth))()


def lines(values, **style):
    return "".join(json.dumps(value, ensure_ascii=False, **style) + "\n" for value in values)


def test_it_formats_as_python_does(build, configuration):
    generator, program = random.Random(1), build(SOURCE, configuration)
    values = [random_value(generator) for _ in range(100)]
    given = "\ufeff" + "\r\n".join(json.dumps(value) for value in values)
    assert program.output(stdin=given) == lines(values, indent=2)
    compact = lines(values, separators=(",", ":"), sort_keys=True)
    assert program.output("--compact", "--sort-keys", stdin=given) == compact


def python_accepts(text):
    try:
        json.dumps(json.loads(text), ensure_ascii=False).encode()
    except ValueError:
        return False
    return True


def test_it_refuses_what_python_refuses(tool):
    generator, refused = random.Random(2), 0
    for _ in range(300):
        inner = json.dumps(random_value(generator, 2))
        at = generator.randrange(len(inner))
        text = f'{{"x":{inner[:at]}{generator.choice([*"{[,:.e-0u", "", chr(34), chr(92)])}{inner[at + 1 :]}}}'
        finished = tool.run(stdin=text)
        assert finished.returncode == (0 if python_accepts(text) else 1), text
        assert finished.returncode == 0 or finished.stderr.startswith(b"json: input(1,")
        refused += finished.returncode
    assert 50 < refused < 290


USERS = [{"name": f"ü{index}", "age": index * 37 % 11 * 5, "tags": [*"abc"[: index % 4]]} for index in range(40)]
FILTERS = {
    ".[3].name, .[-1].age, .[99].name": [USERS[3]["name"], USERS[-1]["age"], None],
    '.[] | select(.age >= 18) | ."name"': [user["name"] for user in USERS if user["age"] >= 18],
    '[.[].tags[] | select(. != "a")]': [[tag for user in USERS for tag in user["tags"] if tag != "a"]],
    "map(.age) | add, sort, length": [sum(user["age"] for user in USERS), sorted(user["age"] for user in USERS), 40],
    "sort_by(.tags, .age)": [sorted(USERS, key=lambda user: (user["tags"], user["age"]))],
    ".[0] | keys, (.name | length)": [sorted(USERS[0]), 2],
    ".[1] | .. | type": ["object", "string", "number", "array", "string"],
}


@pytest.mark.parametrize("query", FILTERS)
def test_filters(tool, query):
    assert tool.output(query, stdin=json.dumps(USERS)) == lines(FILTERS[query], indent=2)


@pytest.mark.parametrize(
    ("query", "given", "message"),
    [
        (".", '[1,\n "é" 2]', "input(2,6): expected `]`"),
        (".", "[" * 100_000, "input(1,201): more than 200 levels of nesting"),
        ("map(.a", "1", "filter(1,7): expected `)`"),
        (".a", "1", "cannot use a string to index a value of type number"),
    ],
    ids=["syntax", "depth", "filter", "type"],
)
def test_mistakes_are_explained(tool, query, given, message):
    finished = tool.run(query, stdin=given)
    assert (finished.returncode, finished.stderr.decode()) == (1, f"json: {message}\n")
