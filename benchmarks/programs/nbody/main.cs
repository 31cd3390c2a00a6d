int steps = int.Parse(args[0]), count = int.Parse(args[1]);
var bodies = new Body[count];
for (int i = 0; i < count; i++)
    bodies[i] = new Body { X = 4.0 * i, Z = 0.1 * i, Mass = i == 0 ? 40.0 : 0.01, Vy = i == 0 ? 0.0 : Math.Sqrt(10.0 / i) };
for (int step = 0; step < steps; step++) Advance(bodies, 0.01);
Console.WriteLine($"{bodies[1].X:F4}");

static void Advance(Body[] bodies, double dt)
{
    for (int i = 0; i < bodies.Length; i++)
    {
        Body a = bodies[i];
        for (int j = i + 1; j < bodies.Length; j++)
        {
            Body b = bodies[j];
            double dx = a.X - b.X, dy = a.Y - b.Y, dz = a.Z - b.Z;
            double square = dx * dx + dy * dy + dz * dz;
            double pull = dt / (square * Math.Sqrt(square));
            a.Vx -= dx * b.Mass * pull; a.Vy -= dy * b.Mass * pull; a.Vz -= dz * b.Mass * pull;
            b.Vx += dx * a.Mass * pull; b.Vy += dy * a.Mass * pull; b.Vz += dz * a.Mass * pull;
        }
    }
    foreach (Body b in bodies) { b.X += dt * b.Vx; b.Y += dt * b.Vy; b.Z += dt * b.Vz; }
}

sealed class Body { public double X, Y, Z, Vx, Vy, Vz, Mass; }
