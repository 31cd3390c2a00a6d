double total = 0;
for (int round = 0, rounds = int.Parse(args[0]); round < rounds; round++)
{
    Term t = new Unknown();
    for (int i = 0; i < 6; i++) t = Term.Times(t, Term.Plus(new Unknown(), new Fixed(i + round % 3)));
    total += t.Derive().Derive().Derive().At(0.5);
}
Console.WriteLine($"{total:F2}");

abstract class Term
{
    public abstract Term Derive();
    public abstract double At(double x);
    static bool IsZero(Term t) => t is Fixed { Value: 0 };
    public static Term Plus(Term a, Term b) => IsZero(a) ? b : IsZero(b) ? a : new Sum(a, b);
    public static Term Times(Term a, Term b) => IsZero(a) ? a : IsZero(b) ? b : new Product(a, b);
}

sealed class Fixed(double value) : Term
{
    public double Value => value;
    public override Term Derive() => new Fixed(0);
    public override double At(double x) => value;
}

sealed class Unknown : Term
{
    public override Term Derive() => new Fixed(1);
    public override double At(double x) => x;
}

sealed class Sum(Term a, Term b) : Term
{
    public override Term Derive() => Plus(a.Derive(), b.Derive());
    public override double At(double x) => a.At(x) + b.At(x);
}

sealed class Product(Term a, Term b) : Term
{
    public override Term Derive() => Plus(Times(a.Derive(), b), Times(a, b.Derive()));
    public override double At(double x) => a.At(x) * b.At(x);
}
