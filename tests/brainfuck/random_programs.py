"""Random programs, made of the idioms that the optimiser looks for and of near misses."""

import random

from plain_interpreter import GaveUp, interpret

TAPE = 200


def move(distance):
    return ">" * distance + "<" * -distance


def add(amount):
    return "+" * amount + "-" * -amount


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def at(self, code, offsets=(-3, -2, -1, 1, 2, 3, 4)):
        offset = self.random.choice(offsets)
        return move(offset) + code + move(-offset)

    def additions(self):
        return "".join(self.at(add(self.random.choice((-2, -1, 1, 1, 2, 3)))) for _ in range(self.random.randint(0, 2)))

    def stride(self):
        return self.random.choice((-1, 1)) * self.random.choice((1, 1, 2, 2, 3, 4, 5, 8, 9, 33))

    def balanced(self, depth):
        choice, step = self.random.randrange(9 if depth else 6), self.random.choice("----+")
        if choice == 0:
            return add(self.random.randint(-1, 3)) + self.additions()
        if choice == 1:
            return "[-]" + add(self.random.randint(0, 2))
        if choice == 2:
            return f"[{step * self.random.choice((1, 1, 1, 2, 3))}{self.additions()}]"
        if choice == 3:
            return ">>[-]<<[->+>+<<]>>[-<<+>>]<<"
        if choice == 4:
            rungs, same = self.random.randint(2, 6), self.additions()
            steps = [self.random.choice((same, same, self.additions())) for _ in range(rungs)]
            return "".join(f"[{step}{each}" for each in steps) + f"[{self.additions()}[-]]" + "]" * rungs
        if choice == 5:
            return self.random.choice((".", ",", "", "[-]+."))
        body = "".join(self.at(self.balanced(depth - 1)) for _ in range(self.random.randint(1, 3)))
        return self.random.choice((f"[-{body}]", f"[{body}-]", f"[{body}[-]]"))

    def walk(self, stride):
        body = self.random.choice(("", "", "", "-", "+", self.additions(), self.at(self.balanced(0))))
        if self.random.random() < 0.15:
            body += self.at(f"[-{move(stride)}+{move(-stride)}]")
        return f"[{body}{move(stride)}]"

    def there_and_back(self, depth):
        stride = self.stride()
        middle = self.random.choice(("", "+", self.additions(), self.there_and_back(depth - 1) if depth else "+"))
        before, after = (move(self.random.choice((0, 0, stride, -stride, 1, -1, 2))) for _ in range(2))
        back = self.random.choice((-stride, -stride, 0, -2 * stride))
        return f"{self.walk(stride)}{before}{middle}{self.random.choice((move(back), after))}[{move(-stride)}]"

    def piece(self, depth):
        choice = self.random.randrange(8 if depth else 6)
        if choice < 2:
            return self.balanced(depth)
        if choice == 2:
            return self.walk(self.stride())
        if choice == 3:
            return self.there_and_back(2)
        if choice == 4:
            return move(self.random.randint(-4, 4))
        if choice == 5:
            return "".join(self.at(self.balanced(1)) for _ in range(3))
        body = "".join(self.piece(depth - 1) for _ in range(self.random.randint(1, 3)))
        return self.random.choice((f"[{body}]", f"[-{body}]", f"[{body}[-]]"))

    def byte(self, zeros):
        return 0 if self.random.random() < zeros else self.random.choice((1, 1, 2, 3, 5, 7, self.random.randrange(256)))


def random_program(seed, bits, pieces):
    """A program, an input, and what it prints for that. It prints its whole tape now and then."""
    generator = Generator(seed)
    tape, pointer = [0] * TAPE, 0
    program, stdin, stdout = [], bytearray(), bytearray()

    def attempt(code, steps, zeros=0.3):
        nonlocal tape, pointer
        changed, read = list(tape), []
        try:
            end, output = interpret(code, changed, pointer, lambda: next_byte(read, zeros), bits, steps)
        except GaveUp:
            return
        tape, pointer = changed, end
        program.append(code)
        stdin.extend(read)
        stdout.extend(output)

    def next_byte(read, zeros):
        read.append(generator.byte(zeros))
        return read[-1]

    for _ in range(pieces // 25):
        attempt(move(-pointer) + ",>" * (TAPE - 1) + move(-TAPE // 2), 10**4, generator.random.choice((0.01, 0.1, 0.4)))
        for _ in range(25):
            attempt(generator.piece(3) + generator.random.choice(("", "", ".")), 3000)
        attempt(move(-pointer) + ".>" * (TAPE - 1) + move(-TAPE // 2), 10**4)
    return "".join(program), bytes(stdin), bytes(stdout)
