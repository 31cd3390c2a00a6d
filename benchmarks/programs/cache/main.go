package main

import (
	"fmt"
	"os"
	"strconv"
)

type link struct {
	value int64
	next  *link
}

func main() {
	slots, _ := strconv.Atoi(os.Args[1])
	rounds, _ := strconv.Atoi(os.Args[2])
	table, seed, total := make([]*link, slots), uint32(1), int64(0)
	for round := range rounds {
		seed = seed*1664525 + 1013904223
		slot := (seed >> 8) % uint32(slots)
		for at := table[slot]; at != nil; at = at.next {
			total += at.value
		}
		var chain *link
		for i := range 4 {
			chain = &link{int64(round + i), chain}
		}
		table[slot] = chain
	}
	fmt.Println(total)
}
