int n = int.Parse(args[0]), rounds = int.Parse(args[1]);
float[,] a = new float[n, n], b = new float[n, n];
for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) a[y, x] = b[y, x] = 1 + (x * 7 + y * 13) % 100;
for (int round = 0; round < rounds; round++) { Relax(a, b, n); Relax(b, a, n); }
Console.WriteLine($"{a[n / 2, n / 3]:F3}");

static void Relax(float[,] source, float[,] target, int n)
{
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            target[y, x] = 0.25f * (source[y - 1, x] + source[y + 1, x] + source[y, x - 1] + source[y, x + 1]);
}
