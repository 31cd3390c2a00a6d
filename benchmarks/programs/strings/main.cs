string[] cities = ["oslo", "lisbon", "nairobi", "montevideo"];
long total = 0;
for (int i = 0, count = int.Parse(args[0]); i < count; i++)
{
    string line = $"user{i},{cities[i % 4]},{i % 97},active";
    string[] fields = line.Split(',');
    string key = fields[1].ToUpperInvariant() + ":" + fields[0].Substring(4);
    total += key.Length + key[1] + int.Parse(fields[2]);
}
Console.WriteLine(total);
