Console.WriteLine(new Board(int.Parse(args[0])).Solve(0));

sealed class Board(int size)
{
    readonly bool[] columns = new bool[size], rising = new bool[2 * size], falling = new bool[2 * size];

    public int Solve(int row)
    {
        if (row == size) return 1;
        int found = 0;
        for (int c = 0; c < size; c++)
        {
            if (columns[c] || rising[row + c] || falling[row - c + size]) continue;
            columns[c] = rising[row + c] = falling[row - c + size] = true;
            found += Solve(row + 1);
            columns[c] = rising[row + c] = falling[row - c + size] = false;
        }
        return found;
    }
}
