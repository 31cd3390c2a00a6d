// Throws through destructors, rethrows, and catches by type, by base and with an exception specification.
#include <cstdio>
#include <stdexcept>

#define KEPT extern "C" __attribute__((noipa))

static int destroyed;
KEPT void cleanup() { destroyed++; }
struct Guard {
    ~Guard() { cleanup(); }
};

KEPT void thrower(int n) {
    Guard guard;
    if (n % 4 == 1) throw n;
    if (n % 4 == 2) throw std::out_of_range("range");
    if (n % 4 == 3) throw 2.5;
}

KEPT void specified(int n) throw(int, std::exception, double) { thrower(n); }

KEPT void middle(int n) {
    Guard guard;
    try {
        specified(n);
    } catch (double) {
        throw;
    }
}

int main() {
    int numbers = 0, errors = 0, others = 0;
    for (int i = 0; i < 100; i++) {
        try {
            middle(i);
        } catch (int n) {
            numbers += n;
        } catch (const std::logic_error &) {
            errors++;
        } catch (...) {
            others++;
        }
    }
    std::printf("%d %d %d %d\n", numbers, errors, others, destroyed);
}
