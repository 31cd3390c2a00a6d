package main

import (
	"fmt"
	"os"
	"strconv"
)

func main() {
	length, _ := strconv.Atoi(os.Args[1])
	rounds, _ := strconv.Atoi(os.Args[2])
	var table [256]uint32
	for n := range table {
		c := uint32(n)
		for range 8 {
			if c&1 != 0 {
				c = 0xEDB88320 ^ (c >> 1)
			} else {
				c >>= 1
			}
		}
		table[n] = c
	}
	data, crc := make([]byte, length), uint32(0xFFFFFFFF)
	for i := range data {
		data[i] = byte(i*31 + i/256)
	}
	for range rounds {
		for _, item := range data {
			crc = table[byte(crc)^item] ^ (crc >> 8)
		}
	}
	fmt.Println(^crc)
}
