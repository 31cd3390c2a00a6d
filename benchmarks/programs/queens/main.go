package main

import (
	"fmt"
	"os"
	"strconv"
)

type board struct {
	size                     int
	columns, rising, falling []bool
}

func (b *board) solve(row int) int {
	if row == b.size {
		return 1
	}
	found := 0
	for c := range b.size {
		if b.columns[c] || b.rising[row+c] || b.falling[row-c+b.size] {
			continue
		}
		b.columns[c], b.rising[row+c], b.falling[row-c+b.size] = true, true, true
		found += b.solve(row + 1)
		b.columns[c], b.rising[row+c], b.falling[row-c+b.size] = false, false, false
	}
	return found
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	b := board{size, make([]bool, size), make([]bool, 2*size), make([]bool, 2*size)}
	fmt.Println(b.solve(0))
}
