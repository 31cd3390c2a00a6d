package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
)

type entry struct{ key, order int32 }

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	entries, seed := make([]entry, count), uint32(1)
	for i := range entries {
		seed = seed*1664525 + 1013904223
		entries[i] = entry{int32(seed >> 12), int32(i)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.key != b.key {
			return int(a.key - b.key)
		}
		return int(a.order - b.order)
	})
	var hash uint64
	for _, e := range entries {
		hash = hash*31 + uint64(e.order)
	}
	fmt.Println(hash)
}
