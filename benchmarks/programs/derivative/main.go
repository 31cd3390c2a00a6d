package main

import (
	"fmt"
	"os"
	"strconv"
)

type term interface {
	derive() term
	at(x float64) float64
}
type fixed struct{ value float64 }
type unknown struct{}
type sum struct{ a, b term }
type product struct{ a, b term }

func (t *fixed) derive() term           { return &fixed{0} }
func (t *fixed) at(x float64) float64   { return t.value }
func (t *unknown) derive() term         { return &fixed{1} }
func (t *unknown) at(x float64) float64 { return x }
func (t *sum) derive() term             { return plus(t.a.derive(), t.b.derive()) }
func (t *sum) at(x float64) float64     { return t.a.at(x) + t.b.at(x) }
func (t *product) derive() term         { return plus(times(t.a.derive(), t.b), times(t.a, t.b.derive())) }
func (t *product) at(x float64) float64 { return t.a.at(x) * t.b.at(x) }

func isZero(t term) bool {
	f, ok := t.(*fixed)
	return ok && f.value == 0
}

func plus(a, b term) term {
	if isZero(a) {
		return b
	}
	if isZero(b) {
		return a
	}
	return &sum{a, b}
}

func times(a, b term) term {
	if isZero(a) {
		return a
	}
	if isZero(b) {
		return b
	}
	return &product{a, b}
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	total := 0.0
	for round := range rounds {
		var t term = &unknown{}
		for i := range 6 {
			t = times(t, plus(&unknown{}, &fixed{float64(i + round%3)}))
		}
		total += t.derive().derive().derive().at(0.5)
	}
	fmt.Printf("%.2f\n", total)
}
