int size = int.Parse(args[0]), count = int.Parse(args[1]);
var spheres = new Sphere[count];
for (int i = 0; i < count; i++) spheres[i] = new(new(i % 8 - 3.5, i % 7 - 3.0, 10.0 + i % 5), 0.6);
double total = 0;
for (int y = 0; y < size; y++)
    for (int x = 0; x < size; x++) total += Shade(spheres, new Vec((double)x / size - 0.5, (double)y / size - 0.5, 1).Unit());
Console.WriteLine($"{total:F2}");

static double Shade(Sphere[] spheres, Vec direction)
{
    double nearest = 1e9, shade = 0;
    foreach (Sphere sphere in spheres)
    {
        double along = sphere.Centre.Dot(direction);
        double room = along * along - sphere.Centre.Dot(sphere.Centre) + sphere.Radius * sphere.Radius;
        if (room < 0) continue;
        double distance = along - Math.Sqrt(room);
        if (distance < nearest)
        {
            nearest = distance;
            shade = -(direction * distance - sphere.Centre).Unit().Dot(direction);
        }
    }
    return shade;
}

readonly record struct Sphere(Vec Centre, double Radius);

readonly record struct Vec(double X, double Y, double Z)
{
    public static Vec operator -(Vec a, Vec b) => new(a.X - b.X, a.Y - b.Y, a.Z - b.Z);
    public static Vec operator *(Vec a, double k) => new(a.X * k, a.Y * k, a.Z * k);
    public double Dot(Vec other) => X * other.X + Y * other.Y + Z * other.Z;
    public Vec Unit() => this * (1 / Math.Sqrt(Dot(this)));
}
