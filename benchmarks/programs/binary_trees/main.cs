int deepest = int.Parse(args[0]);
Console.WriteLine(Build(deepest + 1).Count());
Node kept = Build(deepest);
for (int depth = 4; depth <= deepest; depth += 2)
{
    int total = 0;
    for (int i = 0; i < 1 << (deepest - depth + 4); i++) total += Build(depth).Count();
    Console.WriteLine(total);
}
Console.WriteLine(kept.Count());

static Node Build(int depth) => depth == 0 ? new(null, null) : new(Build(depth - 1), Build(depth - 1));

sealed class Node(Node left, Node right)
{
    public int Count() => left == null ? 1 : 1 + left.Count() + right.Count();
}
