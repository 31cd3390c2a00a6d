#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int length = atoi(argv[1]), rounds = atoi(argv[2]);
    uint32_t table[256], crc = 0xFFFFFFFF;
    for (uint32_t n = 0; n < 256; n++) {
        uint32_t c = n;
        for (int bit = 0; bit < 8; bit++) c = c & 1 ? 0xEDB88320 ^ (c >> 1) : c >> 1;
        table[n] = c;
    }
    uint8_t *data = malloc(length);
    for (int i = 0; i < length; i++) data[i] = i * 31 + i / 256;
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < length; i++) crc = table[(crc ^ data[i]) & 0xFF] ^ (crc >> 8);
    printf("%u\n", ~crc);
}
