// Writes many short lines to a file.
package main

import (
	"bufio"
	"os"
	"strconv"
)

func main() {
	file, err := os.Create(os.Args[1])
	if err != nil {
		panic(err)
	}
	writer := bufio.NewWriterSize(file, 65536)
	for i := 0; i < 20_000_000; i++ {
		writer.WriteString("line ")
		writer.Write(strconv.AppendInt(writer.AvailableBuffer(), int64(i), 10))
		writer.WriteByte('\n')
	}
	if writer.Flush() != nil || file.Close() != nil {
		os.Exit(1)
	}
}
