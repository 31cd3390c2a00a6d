#define _GNU_SOURCE
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    const char *cities[] = {"oslo", "lisbon", "nairobi", "montevideo"};
    long long total = 0;
    for (int i = 0, count = atoi(argv[1]); i < count; i++) {
        char line[64], *rest = line, *fields[4];
        snprintf(line, sizeof line, "user%d,%s,%d,active", i, cities[i % 4], i % 97);
        for (int field = 0; field < 4; field++) fields[field] = strdup(strsep(&rest, ","));
        char *key = malloc(strlen(fields[1]) + strlen(fields[0])), *end = key;
        for (char *c = fields[1]; *c; c++) *end++ = toupper(*c);
        *end++ = ':';
        strcpy(end, fields[0] + 4);
        total += strlen(key) + key[1] + atoi(fields[2]);
        free(key);
        for (int field = 0; field < 4; field++) free(fields[field]);
    }
    printf("%lld\n", total);
}
