var entries = new Entry[int.Parse(args[0])];
uint seed = 1;
for (int i = 0; i < entries.Length; i++) entries[i] = new((int)((seed = seed * 1664525 + 1013904223) >> 12), i);
Array.Sort(entries, (a, b) => a.Key != b.Key ? a.Key - b.Key : a.Order - b.Order);
ulong hash = 0;
foreach (Entry entry in entries) hash = hash * 31 + (ulong)entry.Order;
Console.WriteLine(hash);

readonly record struct Entry(int Key, int Order);
