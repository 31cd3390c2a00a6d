package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
)

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for i := range count {
		fmt.Fprintf(out, "%8d %05d %.3f\n", i, i%1000*7, float64(i)/8)
	}
}
