package main

import (
	"fmt"
	"os"
	"strconv"
)

func multiply(a, b, product []float64, n int) {
	for i := range n {
		for k := range n {
			factor := a[i*n+k]
			for j := range n {
				product[i*n+j] += factor * b[k*n+j]
			}
		}
	}
}

func main() {
	n, _ := strconv.Atoi(os.Args[1])
	rounds, _ := strconv.Atoi(os.Args[2])
	a, b, product := make([]float64, n*n), make([]float64, n*n), make([]float64, n*n)
	for i := range a {
		a[i], b[i] = float64(i%7), float64(i%5)
	}
	for range rounds {
		multiply(a, b, product, n)
	}
	sum := 0.0
	for _, x := range product {
		sum += x
	}
	fmt.Println(int64(sum))
}
