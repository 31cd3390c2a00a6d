package main

import (
	"fmt"
	"os"
	"strconv"
)

type node struct{ left, right *node }

func build(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{build(depth - 1), build(depth - 1)}
}

func (n *node) count() int {
	if n.left == nil {
		return 1
	}
	return 1 + n.left.count() + n.right.count()
}

func main() {
	deepest, _ := strconv.Atoi(os.Args[1])
	fmt.Println(build(deepest + 1).count())
	kept := build(deepest)
	for depth := 4; depth <= deepest; depth += 2 {
		total := 0
		for range 1 << (deepest - depth + 4) {
			total += build(depth).count()
		}
		fmt.Println(total)
	}
	fmt.Println(kept.count())
}
