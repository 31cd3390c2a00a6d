#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    double total = 0;
    for (int i = 1, count = atoi(argv[1]); i <= count; i++) {
        char text[32];
        snprintf(text, sizeof text, "%.17g", 1.0 + i / 7.0); // C has no shortest form
        total += strtod(text, NULL);
    }
    printf("%.3f\n", total);
}
