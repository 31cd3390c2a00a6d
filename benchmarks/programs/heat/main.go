package main

import (
	"fmt"
	"os"
	"strconv"
)

func relax(source, target [][]float32, n int) {
	for y := 1; y < n-1; y++ {
		above, row, below, out := source[y-1], source[y], source[y+1], target[y]
		for x := 1; x < n-1; x++ {
			out[x] = 0.25 * (above[x] + below[x] + row[x-1] + row[x+1])
		}
	}
}

func grid(n int) [][]float32 {
	rows := make([][]float32, n)
	for y := range rows {
		rows[y] = make([]float32, n)
		for x := range n {
			rows[y][x] = float32(1 + (x*7+y*13)%100)
		}
	}
	return rows
}

func main() {
	n, _ := strconv.Atoi(os.Args[1])
	rounds, _ := strconv.Atoi(os.Args[2])
	a, b := grid(n), grid(n)
	for range rounds {
		relax(a, b, n)
		relax(b, a, n)
	}
	fmt.Printf("%.3f\n", a[n/2][n/3])
}
