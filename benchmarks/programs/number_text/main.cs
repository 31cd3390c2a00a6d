double total = 0;
for (int i = 1, count = int.Parse(args[0]); i <= count; i++) total += double.Parse((1.0 + i / 7.0).ToString());
Console.WriteLine($"{total:F3}");
