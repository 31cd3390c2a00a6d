package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
)

//go:noinline
func descend(depth, n int) int {
	if depth > 1 {
		return descend(depth-1, n)*3 + depth
	}
	if n%8 != 0 {
		panic(errors.New("refused"))
	}
	return n % 100
}

func attempt(n int) (result int) {
	defer func() {
		if thrown := recover(); thrown != nil {
			result = len(thrown.(error).Error())
		}
	}()
	return descend(5, n)
}

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	total := 0
	for n := range count {
		total += attempt(n)
	}
	fmt.Println(total)
}
