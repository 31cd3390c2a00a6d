package main

import (
	"fmt"
	"os"
	"strconv"
)

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	rounds, _ := strconv.Atoi(os.Args[2])
	seed, total := uint32(1), 0
	for range rounds {
		groups := map[int32][]int32{}
		for i := range int32(count) {
			seed = seed*1664525 + 1013904223
			key := int32(seed>>8) % int32(count/8)
			groups[key] = append(groups[key], i)
		}
		for _, items := range groups {
			total += len(items) * int(items[0])
		}
	}
	fmt.Println(total)
}
