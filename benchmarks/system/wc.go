// Counts lines, words and bytes. A table and one carried bit suit Go's compiler, which makes no vector code.
package main

import (
	"fmt"
	"io"
	"os"
)

var inWord, endsLine [256]uint8

func count(bytes []byte, before uint8) (lines, words int, last uint8) {
	for _, unit := range bytes {
		now := inWord[unit]
		lines += int(endsLine[unit])
		words += int(now &^ before)
		before = now
	}
	return lines, words, before
}

func main() {
	for unit := range inWord {
		if unit != ' ' && (unit < 9 || unit > 13) {
			inWord[unit] = 1
		}
	}
	endsLine['\n'] = 1
	file, err := os.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	var lines, words, size int
	var before uint8
	bytes := make([]byte, 65536)
	for {
		length, err := file.Read(bytes)
		if err == io.EOF {
			break
		} else if err != nil {
			panic(err)
		}
		moreLines, moreWords, last := count(bytes[:length], before)
		lines, words, size, before = lines+moreLines, words+moreWords, size+length, last
	}
	fmt.Printf("%7d %7d %7d %s\n", lines, words, size, os.Args[1])
}
