using var output = new StreamWriter(Console.OpenStandardOutput(), bufferSize: 65536);
for (int i = 0, count = int.Parse(args[0]); i < count; i++) output.WriteLine($"{i,8} {i % 1000 * 7:D5} {i / 8.0:F3}");
