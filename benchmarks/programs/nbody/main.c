#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { double x, y, z, vx, vy, vz, mass; } Body;

static void advance(Body *bodies, int count, double dt) {
    for (int i = 0; i < count; i++) {
        Body *a = &bodies[i];
        for (int j = i + 1; j < count; j++) {
            Body *b = &bodies[j];
            double dx = a->x - b->x, dy = a->y - b->y, dz = a->z - b->z;
            double square = dx * dx + dy * dy + dz * dz;
            double pull = dt / (square * sqrt(square));
            a->vx -= dx * b->mass * pull; a->vy -= dy * b->mass * pull; a->vz -= dz * b->mass * pull;
            b->vx += dx * a->mass * pull; b->vy += dy * a->mass * pull; b->vz += dz * a->mass * pull;
        }
    }
    for (Body *b = bodies; b < bodies + count; b++) {
        b->x += dt * b->vx; b->y += dt * b->vy; b->z += dt * b->vz;
    }
}

int main(int argc, char **argv) {
    int steps = atoi(argv[1]), count = atoi(argv[2]);
    Body *bodies = calloc(count, sizeof *bodies);
    for (int i = 0; i < count; i++)
        bodies[i] = (Body){.x = 4.0 * i, .z = 0.1 * i, .mass = i ? 0.01 : 40.0, .vy = i ? sqrt(10.0 / i) : 0.0};
    for (int step = 0; step < steps; step++) advance(bodies, count, 0.01);
    printf("%.4f\n", bodies[1].x);
}
