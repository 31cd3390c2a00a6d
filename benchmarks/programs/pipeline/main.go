package main

import (
	"fmt"
	"iter"
	"os"
	"strconv"
)

func upTo(count int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range count {
			if !yield(i) {
				return
			}
		}
	}
}

func where[T any](source iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for item := range source {
			if keep(item) && !yield(item) {
				return
			}
		}
	}
}

func mapped[T, R any](source iter.Seq[T], convert func(T) R) iter.Seq[R] {
	return func(yield func(R) bool) {
		for item := range source {
			if !yield(convert(item)) {
				return
			}
		}
	}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	total := 0
	for round := range rounds {
		kept := where(upTo(20+round%10), func(n int) bool { return (n+round)%3 != 0 })
		for item := range mapped(kept, func(n int) int { return n*n + round }) {
			total += item
		}
	}
	fmt.Println(total)
}
