int slots = int.Parse(args[0]), rounds = int.Parse(args[1]);
var table = new Link[slots];
uint seed = 1;
long total = 0;
for (int round = 0; round < rounds; round++)
{
    uint slot = ((seed = seed * 1664525 + 1013904223) >> 8) % (uint)slots;
    for (Link at = table[slot]; at != null; at = at.Next) total += at.Value;
    Link chain = null;
    for (int i = 0; i < 4; i++) chain = new(round + i, chain);
    table[slot] = chain;
}
Console.WriteLine(total);

sealed record Link(long Value, Link Next);
