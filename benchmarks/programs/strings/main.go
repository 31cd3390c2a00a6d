package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	cities, total := []string{"oslo", "lisbon", "nairobi", "montevideo"}, 0
	for i := range count {
		line := "user" + strconv.Itoa(i) + "," + cities[i%4] + "," + strconv.Itoa(i%97) + ",active"
		fields := strings.Split(line, ",")
		key := strings.ToUpper(fields[1]) + ":" + fields[0][4:]
		number, _ := strconv.Atoi(fields[2])
		total += len(key) + int(key[1]) + number
	}
	fmt.Println(total)
}
