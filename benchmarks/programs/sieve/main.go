package main

import (
	"fmt"
	"os"
	"strconv"
)

func countPrimes(limit int) int {
	composite := make([]bool, limit+1)
	for i := 2; i*i <= limit; i++ {
		if !composite[i] {
			for multiple := i * i; multiple <= limit; multiple += i {
				composite[multiple] = true
			}
		}
	}
	count := 0
	for i := 2; i <= limit; i++ {
		if !composite[i] {
			count++
		}
	}
	return count
}

func main() {
	limit, _ := strconv.Atoi(os.Args[1])
	rounds, _ := strconv.Atoi(os.Args[2])
	total := 0
	for round := range rounds {
		total += countPrimes(limit + round)
	}
	fmt.Println(total)
}
