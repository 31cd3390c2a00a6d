long total = 0;
for (int round = 0, rounds = int.Parse(args[0]); round < rounds; round++) total += Sum(round);
Console.WriteLine(total);

static long Sum(int round)
{
    long total = 0;
    foreach (long item in Range(20 + round % 10).Where(n => (n + round) % 3 != 0).Select(n => n * n + round)) total += item;
    return total;
}

static IEnumerable<long> Range(int count)
{
    for (int i = 0; i < count; i++) yield return i;
}
