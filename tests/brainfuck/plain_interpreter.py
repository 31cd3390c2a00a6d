"""Brainfuck as it is defined, one command at a time: the oracle for the compiler's tests."""


class GaveUp(Exception):
    """The program ran for too long, or left the tape."""


def interpret(commands, tape, pointer, read, bits=8, steps=10**7):
    """Run on `tape`, changing it. `read()` gives a byte, or None to leave the cell alone. Gives pointer and output."""
    partner, opened = {}, []
    for position, command in enumerate(commands):
        if command == "[":
            opened.append(position)
        elif command == "]":
            partner[position] = opened.pop()
            partner[partner[position]] = position
    output = bytearray()
    position = 0
    while position < len(commands):
        command = commands[position]
        if command in "+-":
            tape[pointer] = (tape[pointer] + (1 if command == "+" else -1)) % (1 << bits)
        elif command in "<>":
            pointer += 1 if command == ">" else -1
        elif command == ".":
            output.append(tape[pointer] % 256)
        elif command == ",":
            byte = read()
            tape[pointer] = tape[pointer] if byte is None else byte
        elif command == ("]" if tape[pointer] else "["):
            position = partner[position]
        position += 1
        steps -= 1
        if steps < 0 or not 0 <= pointer < len(tape):
            raise GaveUp
    return pointer, bytes(output)
