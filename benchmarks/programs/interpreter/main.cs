int[] code = [
    1, 0, 0, int.Parse(args[0]), 7, 0, 9, 34, 1, 0, 2, 1, 0, 1, 1, 1, 7, 0, 9, 29, 1, 2, 0, 1, 3, 0, 2, 2, 1, 1, 6, 0, 9, 25,
    1, 1, 0, 3, 4, 0, 0, 1, 3, 0, 2, 1, 8, 6, 10, 0, 1, 1, 5, 0, 2, 1, 8, 6, 1, 0, 0, 1, 3, 0, 2, 0, 8, 0, 10, 2,
];
Console.WriteLine(Run(code, new long[3]));

static long Run(int[] code, long[] variables)
{
    var stack = new long[16];
    for (int top = 0, at = 0; ;)
    {
        int operand = code[at + 1];
        var instruction = (Op)code[at];
        at += 2;
        switch (instruction)
        {
            case Op.Push: stack[top++] = operand; break;
            case Op.Load: stack[top++] = variables[operand]; break;
            case Op.Store: variables[operand] = stack[--top]; break;
            case Op.Add: top--; stack[top - 1] += stack[top]; break;
            case Op.Multiply: top--; stack[top - 1] *= stack[top]; break;
            case Op.Halve: stack[top - 1] >>= 1; break;
            case Op.Parity: stack[top - 1] &= 1; break;
            case Op.Less: top--; stack[top - 1] = stack[top - 1] < stack[top] ? 1 : 0; break;
            case Op.Jump: at = operand * 2; break;
            case Op.JumpIfZero: if (stack[--top] == 0) at = operand * 2; break;
            default: return variables[operand];
        }
    }
}

enum Op { Push, Load, Store, Add, Multiply, Halve, Parity, Less, Jump, JumpIfZero, Stop }
