int length = int.Parse(args[0]), rounds = int.Parse(args[1]);
var table = new uint[256];
for (uint n = 0; n < 256; n++)
{
    uint c = n;
    for (int bit = 0; bit < 8; bit++) c = (c & 1) != 0 ? 0xEDB88320 ^ (c >> 1) : c >> 1;
    table[n] = c;
}
var data = new byte[length];
for (int i = 0; i < length; i++) data[i] = (byte)(i * 31 + i / 256);
uint crc = 0xFFFFFFFF;
for (int round = 0; round < rounds; round++)
    foreach (byte item in data) crc = table[(crc ^ item) & 0xFF] ^ (crc >> 8);
Console.WriteLine(~crc);
