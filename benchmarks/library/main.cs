using System.Diagnostics;
using System.Text;

int n = int.Parse(args[0]);
int[] numbers = new int[n], spare = new int[n];
var reals = new double[n];
var words = new string[n];
var list = new List<int>();
var byNumber = new Dictionary<int, int>();
var byWord = new Dictionary<string, int>();
uint seed = 1;
for (int i = 0; i < n; i++)
{
    int number = numbers[i] = (int)((seed = seed * 1664525 + 1013904223) >> 4);
    reals[i] = number / 333.0;
    list.Add(number);
    words[i] = "w" + number;
    byNumber[number] = byWord[words[i]] = number % 100;
}
string text = string.Join(" ", words);
int[] sorted = [.. numbers.Order()];
var random = new Random();
long sum = 0;

// Long enough for the JIT compiler to reach its last tier.
void Time(string name, Func<long> run)
{
    if (args.Length > 1 && !name.StartsWith(args[1])) return;
    int repeats = Math.Max(200_000 / n, 1);
    long result = run(), best = long.MaxValue;
    var all = Stopwatch.StartNew();
    for (int round = 0; round < 3 || all.ElapsedMilliseconds < 500; round++)
    {
        long start = Stopwatch.GetTimestamp();
        for (int i = 0; i < repeats; i++) sum += run();
        best = Math.Min(best, Stopwatch.GetTimestamp() - start);
    }
    Console.WriteLine($"{name}|{best * 1e9 / Stopwatch.Frequency / repeats / n:F3}|{result}");
}

Time("List add", () =>
{
    var l = new List<int>();
    foreach (int x in numbers) l.Add(x);
    return l.Count;
});
Time("List index", () =>
{
    long t = 0;
    for (int i = 0; i < list.Count; i++) t += list[i] ^ i;
    return t;
});
Time("List search", () => list.IndexOf(-1));
Time("List filter and map", () => list.FindAll(x => x % 2 == 0).ConvertAll(x => x + 1).Count);
Time("List of strings add", () =>
{
    var l = new List<string>();
    foreach (string w in words) l.Add(w);
    return l.Count;
});
Time("Array sort i32", () =>
{
    int[] a = list.ToArray();
    Array.Sort(a);
    return a[1];
});
Time("Array sort f64", () =>
{
    double[] a = [.. reals];
    Array.Sort(a);
    return (long)a[1];
});
Time("Array sort str", () =>
{
    string[] a = [.. words];
    Array.Sort(a, StringComparer.Ordinal);
    return a[1].Length;
});
Time("Array binary search", () =>
{
    long t = 0;
    foreach (int x in numbers) t += sorted[Array.BinarySearch(sorted, x)];
    return t;
});
Time("Array fill, reverse", () =>
{
    Array.Fill(spare, n);
    Array.Reverse(spare);
    return spare[0];
});
Time("Array copy", () =>
{
    Array.Copy(numbers, 1, spare, 0, n - 1);
    return spare[0];
});
Time("Array max", () => numbers.Max());
Time("Span walk", () =>
{
    long t = 0;
    foreach (int x in numbers.AsSpan(1)) t += x;
    return t;
});
Time("Queue", () =>
{
    var q = new Queue<int>();
    foreach (int x in numbers) q.Enqueue(x);
    long t = 0;
    while (q.Count > 0) t += q.Dequeue();
    return t;
});
Time("Stack", () =>
{
    var s = new Stack<int>();
    foreach (int x in numbers) s.Push(x);
    long t = 0;
    while (s.Count > 0) t += s.Pop();
    return t;
});
Time("PriorityQueue", () =>
{
    var q = new PriorityQueue<int, int>();
    foreach (int x in numbers) q.Enqueue(x, x);
    long t = 0;
    while (q.Count > 0) t = t * 3 + q.Dequeue();
    return t;
});
Time("LinkedList", () =>
{
    var l = new LinkedList<int>();
    foreach (int x in numbers) l.AddLast(x);
    long t = 0;
    foreach (int x in l) t += x;
    return t;
});
Time("Dictionary i32 add", () =>
{
    var d = new Dictionary<int, int>();
    foreach (int x in numbers) d[x] = x;
    return d.Count;
});
Time("Dictionary i32 find", () =>
{
    long t = 0;
    foreach (int x in numbers) t += byNumber[x];
    return t;
});
Time("Dictionary i32 miss", () =>
{
    long t = 0;
    foreach (int x in numbers) t += byNumber.GetValueOrDefault(~x, 1);
    return t;
});
Time("Dictionary counting keys", () =>
{
    var d = new Dictionary<int, int>();
    for (int i = 0; i < n; i++) d[i] = i;
    long t = 0;
    for (int i = 0; i < n; i++) t += d[i];
    return t;
});
Time("Dictionary walk", () =>
{
    long t = 0;
    foreach (var p in byNumber) t += p.Value;
    return t;
});
Time("Dictionary str add", () =>
{
    var d = new Dictionary<string, int>();
    foreach (string w in words) d[w] = 1;
    return d.Count;
});
Time("Dictionary str find", () =>
{
    long t = 0;
    foreach (string w in words) t += byWord[w];
    return t;
});
Time("Dictionary tuple keys", () =>
{
    var d = new Dictionary<(int, int), int>();
    for (int i = 0; i < n; i++) d[(i / 1000, i % 1000)] = i;
    return d.Count;
});
Time("HashSet add, remove", () =>
{
    var s = new HashSet<int>();
    foreach (int x in numbers) s.Add(x);
    foreach (int x in numbers) s.Remove(x);
    return s.Count;
});
Time("SortedDictionary", () =>
{
    var d = new SortedDictionary<int, int>();
    foreach (int x in numbers) d[x] = x;
    long t = 0;
    foreach (int x in numbers) t += d[x];
    return t;
});
Time("SortedSet", () =>
{
    var s = new SortedSet<int>();
    foreach (int x in numbers) s.Add(x);
    long t = 0;
    foreach (int x in s) t += x;
    foreach (int x in numbers) s.Remove(x);
    return t;
});
Time("StringBuilder", () =>
{
    var b = new StringBuilder();
    for (int i = 0; i < n; i++) b.Append(words[i]).Append(' ').Append(i);
    return b.ToString().Length;
});
Time("String join", () => string.Join(" ", words).Length);
Time("String split", () => text.Split(' ').Length);
Time("String search", () => text.IndexOf("w12x", StringComparison.Ordinal) + text.IndexOf('!') + text.LastIndexOf('!'));
Time("String replace", () => text.Replace("w1", "word").Length);
Time("String case", () => text.ToUpperInvariant()[0]);
Time("String pieces", () =>
{
    long t = 0;
    foreach (string w in words) t += (w.Substring(1) + " ").Trim().PadLeft(12).Length;
    return t;
});
Time("String compare", () =>
{
    long t = 0;
    for (int i = 1; i < n; i++) t += words[i] == words[i - 1] || words[i].StartsWith("w1", StringComparison.Ordinal) ? 1 : 0;
    return t;
});
Time("Unicode", () => Encoding.UTF8.GetString(Encoding.UTF8.GetBytes(text)).Length);
Time("Integer text", () =>
{
    long t = 0;
    foreach (int x in numbers) t += int.Parse(x.ToString());
    return t;
});
Time("Float text", () =>
{
    long t = 0;
    foreach (double x in reals) t += x.ToString().Length;
    return t;
});
Time("Number formats", () =>
{
    long t = 0;
    for (int i = 0; i < n; i++) t += $"{numbers[i]:X8} {reals[i]:N2}".Length;
    return t;
});
Time("Math sin, exp, log", () =>
{
    double t = 0;
    foreach (double x in reals) t += Math.Sin(x) + Math.Exp(x / 1e6) + Math.Log(x + 1);
    return (long)t;
});
Time("Math pow, round", () =>
{
    double t = 0;
    foreach (double x in reals) t += Math.Round(Math.Pow(x, 0.3)) + Math.Floor(x);
    return (long)t;
});
Time("Random", () =>
{
    long t = 0;
    for (int i = 0; i < n; i++) t += random.Next(1000);
    return t < 0 ? 1 : 0;
});
Console.Error.WriteLine(sum);
