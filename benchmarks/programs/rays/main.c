#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { double x, y, z; } Vec;
typedef struct { Vec centre; double radius; } Sphere;

static Vec minus(Vec a, Vec b) { return (Vec){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vec times(Vec a, double k) { return (Vec){a.x * k, a.y * k, a.z * k}; }
static double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec unit(Vec a) { return times(a, 1 / sqrt(dot(a, a))); }

static double shade_of(const Sphere *spheres, int count, Vec direction) {
    double nearest = 1e9, shade = 0;
    for (const Sphere *s = spheres; s < spheres + count; s++) {
        double along = dot(s->centre, direction);
        double room = along * along - dot(s->centre, s->centre) + s->radius * s->radius;
        if (room < 0) continue;
        double distance = along - sqrt(room);
        if (distance < nearest) {
            nearest = distance;
            shade = -dot(unit(minus(times(direction, distance), s->centre)), direction);
        }
    }
    return shade;
}

int main(int argc, char **argv) {
    int size = atoi(argv[1]), count = atoi(argv[2]);
    Sphere *spheres = malloc(count * sizeof *spheres);
    for (int i = 0; i < count; i++) spheres[i] = (Sphere){{i % 8 - 3.5, i % 7 - 3.0, 10.0 + i % 5}, 0.6};
    double total = 0;
    for (int y = 0; y < size; y++)
        for (int x = 0; x < size; x++)
            total += shade_of(spheres, count, unit((Vec){(double)x / size - 0.5, (double)y / size - 0.5, 1}));
    printf("%.2f\n", total);
}
