long total = 0;
for (int round = 0, rounds = int.Parse(args[0]); round < rounds; round++)
{
    var chain = Step(round);
    for (int i = 1; i < 8 + round % 3; i++) chain = Compose(chain, Step(round + i));
    total += chain(round) & 0xFFFF;
}
Console.WriteLine(total);

static Func<long, long> Compose(Func<long, long> first, Func<long, long> second) => x => second(first(x));
static Func<long, long> Step(long k) => k % 2 == 0 ? x => x + k : x => x * 3 ^ k;
