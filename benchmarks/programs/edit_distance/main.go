package main

import (
	"fmt"
	"os"
	"strconv"
)

func letters(length int, seed uint32) []byte {
	text := make([]byte, length)
	for i := range text {
		seed = seed*1664525 + 1013904223
		text[i] = byte(seed >> 30)
	}
	return text
}

func main() {
	length, _ := strconv.Atoi(os.Args[1])
	a, b := letters(length, 1), letters(length, 2)
	previous, current := make([]int32, length+1), make([]int32, length+1)
	for j := range previous {
		previous[j] = int32(j)
	}
	for i := 1; i <= length; i++ {
		current[0] = int32(i)
		for j := 1; j <= length; j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			current[j] = min(replace, min(previous[j], current[j-1])+1)
		}
		previous, current = current, previous
	}
	fmt.Println(previous[length])
}
