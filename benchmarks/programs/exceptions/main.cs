using System.Runtime.CompilerServices;

long total = 0;
for (int n = 0, count = int.Parse(args[0]); n < count; n++)
{
    try { total += Descend(5, n); }
    catch (RefusedException error) { total += error.Message.Length; }
}
Console.WriteLine(total);

[MethodImpl(MethodImplOptions.NoInlining)]
static int Descend(int depth, int n)
{
    if (depth > 1) return Descend(depth - 1, n) * 3 + depth;
    if (n % 8 != 0) throw new RefusedException("refused");
    return n % 100;
}

sealed class RefusedException(string reason) : Exception(reason);
