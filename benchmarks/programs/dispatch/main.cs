int count = int.Parse(args[0]), rounds = int.Parse(args[1]);
var steps = new List<IStep>();
uint seed = 1, x = 0;
for (int i = 0; i < count; i++)
{
    seed = seed * 1664525 + 1013904223;
    steps.Add(((seed >> 16) % 5) switch
    {
        0 => new Add(seed), 1 => new Scale(seed), 2 => new Flip(seed), 3 => new Fold(seed), _ => new Negate(seed),
    });
}
for (int round = 0; round < rounds; round++) x = Run(steps, x);
Console.WriteLine(x);

static uint Run(List<IStep> steps, uint x)
{
    foreach (IStep step in steps) x = step.Apply(x);
    return x;
}

interface IStep { uint Apply(uint x); }
sealed class Add(uint k) : IStep { public uint Apply(uint x) => x + k; }
sealed class Scale(uint k) : IStep { public uint Apply(uint x) => x * (k | 1); }
sealed class Flip(uint k) : IStep { public uint Apply(uint x) => x ^ k; }
sealed class Fold(uint k) : IStep { public uint Apply(uint x) => x ^ (x >> (int)(k % 16 + 1)); }
sealed class Negate(uint k) : IStep { public uint Apply(uint x) => k - x; }
