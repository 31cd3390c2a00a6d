// Counts the lines that hold a text: grep -c TEXT FILE. The scanner lends each line, and so allocates nothing.
package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
)

func main() {
	file, err := os.Open(os.Args[3])
	if err != nil {
		panic(err)
	}
	text, picked := []byte(os.Args[2]), 0
	scanner := bufio.NewScanner(file)
	scanner.Buffer(make([]byte, 65536), 1<<30)
	for scanner.Scan() {
		if bytes.Contains(scanner.Bytes(), text) {
			picked++
		}
	}
	fmt.Println(picked)
}
