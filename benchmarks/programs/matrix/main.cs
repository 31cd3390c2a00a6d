int n = int.Parse(args[0]), rounds = int.Parse(args[1]);
double[] a = new double[n * n], b = new double[n * n], product = new double[n * n];
for (int i = 0; i < n * n; i++) { a[i] = i % 7; b[i] = i % 5; }
for (int round = 0; round < rounds; round++) Multiply(a, b, product, n);
Console.WriteLine((long)product.Sum());

static void Multiply(double[] a, double[] b, double[] product, int n)
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
        {
            double factor = a[i * n + k];
            for (int j = 0; j < n; j++) product[i * n + j] += factor * b[k * n + j];
        }
}
