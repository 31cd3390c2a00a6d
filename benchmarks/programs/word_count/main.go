package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

func main() {
	counts, lines, most := map[string]int{}, bufio.NewScanner(os.Stdin), 0
	for lines.Scan() {
		for _, word := range strings.Split(lines.Text(), " ") {
			counts[word]++
		}
	}
	for _, count := range counts {
		most = max(most, count)
	}
	fmt.Println(len(counts), most)
}
