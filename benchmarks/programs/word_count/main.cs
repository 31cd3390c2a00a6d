var counts = new Dictionary<string, int>();
var input = new StreamReader(Console.OpenStandardInput(), bufferSize: 65536);
while (input.ReadLine() is string line)
    foreach (string word in line.Split(' ')) counts[word] = counts.GetValueOrDefault(word) + 1;
Console.WriteLine($"{counts.Count} {counts.Values.Max()}");
