package main

import (
	"fmt"
	"os"
	"strconv"
)

type step interface{ apply(x uint32) uint32 }
type add struct{ k uint32 }
type scale struct{ k uint32 }
type flip struct{ k uint32 }
type fold struct{ k uint32 }
type negate struct{ k uint32 }

func (s *add) apply(x uint32) uint32    { return x + s.k }
func (s *scale) apply(x uint32) uint32  { return x * (s.k | 1) }
func (s *flip) apply(x uint32) uint32   { return x ^ s.k }
func (s *fold) apply(x uint32) uint32   { return x ^ (x >> (s.k%16 + 1)) }
func (s *negate) apply(x uint32) uint32 { return s.k - x }

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	rounds, _ := strconv.Atoi(os.Args[2])
	steps, seed, x := make([]step, count), uint32(1), uint32(0)
	for i := range steps {
		seed = seed*1664525 + 1013904223
		switch (seed >> 16) % 5 {
		case 0:
			steps[i] = &add{seed}
		case 1:
			steps[i] = &scale{seed}
		case 2:
			steps[i] = &flip{seed}
		case 3:
			steps[i] = &fold{seed}
		default:
			steps[i] = &negate{seed}
		}
	}
	for range rounds {
		for _, s := range steps {
			x = s.apply(x)
		}
	}
	fmt.Println(x)
}
