package main

import (
	"fmt"
	"os"
	"strconv"
)

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	total := 0.0
	for i := 1; i <= count; i++ {
		number, _ := strconv.ParseFloat(strconv.FormatFloat(1+float64(i)/7, 'g', -1, 64), 64)
		total += number
	}
	fmt.Printf("%.3f\n", total)
}
