package main

import (
	"fmt"
	"os"
	"strconv"
)

const (
	push = iota
	load
	store
	add
	multiply
	halve
	parity
	less
	jump
	jumpIfZero
)

func run(code []int, variables []int64) int64 {
	stack := make([]int64, 16)
	for top, at := 0, 0; ; {
		instruction, operand := code[at], code[at+1]
		at += 2
		switch instruction {
		case push:
			stack[top] = int64(operand)
			top++
		case load:
			stack[top] = variables[operand]
			top++
		case store:
			top--
			variables[operand] = stack[top]
		case add:
			top--
			stack[top-1] += stack[top]
		case multiply:
			top--
			stack[top-1] *= stack[top]
		case halve:
			stack[top-1] >>= 1
		case parity:
			stack[top-1] &= 1
		case less:
			top--
			var result int64
			if stack[top-1] < stack[top] {
				result = 1
			}
			stack[top-1] = result
		case jump:
			at = operand * 2
		case jumpIfZero:
			if top--; stack[top] == 0 {
				at = operand * 2
			}
		default:
			return variables[operand]
		}
	}
}

func main() {
	limit, _ := strconv.Atoi(os.Args[1])
	code := []int{
		1, 0, 0, limit, 7, 0, 9, 34, 1, 0, 2, 1, 0, 1, 1, 1, 7, 0, 9, 29, 1, 2, 0, 1, 3, 0, 2, 2, 1, 1, 6, 0, 9, 25,
		1, 1, 0, 3, 4, 0, 0, 1, 3, 0, 2, 1, 8, 6, 10, 0, 1, 1, 5, 0, 2, 1, 8, 6, 1, 0, 0, 1, 3, 0, 2, 0, 8, 0, 10, 2,
	}
	fmt.Println(run(code, make([]int64, 3)))
}
