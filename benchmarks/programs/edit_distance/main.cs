Console.WriteLine(Distance(int.Parse(args[0])));

static byte[] Letters(int length, uint seed)
{
    var text = new byte[length];
    for (int i = 0; i < length; i++) text[i] = (byte)((seed = seed * 1664525 + 1013904223) >> 30);
    return text;
}

static int Distance(int length)
{
    byte[] a = Letters(length, 1), b = Letters(length, 2);
    int[] previous = new int[length + 1], current = new int[length + 1];
    for (int j = 0; j <= length; j++) previous[j] = j;
    for (int i = 1; i <= length; i++)
    {
        current[0] = i;
        for (int j = 1; j <= length; j++)
            current[j] = Math.Min(previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), Math.Min(previous[j], current[j - 1]) + 1);
        (previous, current) = (current, previous);
    }
    return previous[length];
}
