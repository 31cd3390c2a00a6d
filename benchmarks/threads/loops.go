// The peer of loops.ant.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
)

type node struct{ left, right *node }

func build(depth int) *node {
	made := &node{}
	if depth > 0 {
		made.left, made.right = build(depth-1), build(depth-1)
	}
	return made
}

func count(tree *node) int64 {
	if tree == nil {
		return 0
	}
	return 1 + count(tree.left) + count(tree.right)
}

func collatz(batch int64) (steps int64) {
	for i := int64(1); i <= 1000; i++ {
		for number := batch*1000 + i; number != 1; steps++ {
			if number&1 == 0 {
				number >>= 1
			} else {
				number = 3*number + 1
			}
		}
	}
	return
}

func main() {
	body, end, workers := collatz, int64(2000), 1
	if os.Args[1] == "trees" {
		body, end = func(int64) int64 { return count(build(12)) }, 8000
	}
	if os.Args[2] == "parallel" {
		workers = runtime.NumCPU()
	}
	var next, total atomic.Int64
	var group sync.WaitGroup
	group.Add(workers)
	for range workers {
		go func() {
			defer group.Done()
			for i := next.Add(1) - 1; i < end; i = next.Add(1) - 1 {
				total.Add(body(i))
			}
		}()
	}
	group.Wait()
	fmt.Println(total.Load())
}
