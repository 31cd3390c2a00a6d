int limit = int.Parse(args[0]), rounds = int.Parse(args[1]);
long total = 0;
for (int round = 0; round < rounds; round++) total += CountPrimes(limit + round);
Console.WriteLine(total);

static int CountPrimes(int limit)
{
    var composite = new bool[limit + 1];
    for (int i = 2; i * i <= limit; i++)
        if (!composite[i])
            for (int multiple = i * i; multiple <= limit; multiple += i) composite[multiple] = true;
    int count = 0;
    for (int i = 2; i <= limit; i++)
        if (!composite[i]) count++;
    return count;
}
