package main

import (
	"fmt"
	"os"
	"strconv"
)

func compose(first, second func(int) int) func(int) int {
	return func(x int) int { return second(first(x)) }
}

func step(k int) func(int) int {
	if k%2 == 0 {
		return func(x int) int { return x + k }
	}
	return func(x int) int { return x*3 ^ k }
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	total := 0
	for round := range rounds {
		chain := step(round)
		for i := 1; i < 8+round%3; i++ {
			chain = compose(chain, step(round+i))
		}
		total += chain(round) & 0xFFFF
	}
	fmt.Println(total)
}
