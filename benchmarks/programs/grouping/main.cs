int count = int.Parse(args[0]), rounds = int.Parse(args[1]);
uint seed = 1;
long total = 0;
for (int round = 0; round < rounds; round++)
{
    var groups = new Dictionary<int, List<int>>();
    for (int i = 0; i < count; i++)
    {
        int key = (int)((seed = seed * 1664525 + 1013904223) >> 8) % (count / 8);
        if (!groups.TryGetValue(key, out var items)) groups[key] = items = [];
        items.Add(i);
    }
    foreach (var items in groups.Values) total += (long)items.Count * items[0];
}
Console.WriteLine(total);
