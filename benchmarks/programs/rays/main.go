package main

import (
	"fmt"
	"math"
	"os"
	"strconv"
)

type vec struct{ x, y, z float64 }
type sphere struct {
	centre vec
	radius float64
}

func (a vec) minus(b vec) vec     { return vec{a.x - b.x, a.y - b.y, a.z - b.z} }
func (a vec) times(k float64) vec { return vec{a.x * k, a.y * k, a.z * k} }
func (a vec) dot(b vec) float64   { return a.x*b.x + a.y*b.y + a.z*b.z }
func (a vec) unit() vec           { return a.times(1 / math.Sqrt(a.dot(a))) }

func shadeOf(spheres []sphere, direction vec) float64 {
	nearest, shade := 1e9, 0.0
	for _, s := range spheres {
		along := s.centre.dot(direction)
		room := along*along - s.centre.dot(s.centre) + s.radius*s.radius
		if room < 0 {
			continue
		}
		if distance := along - math.Sqrt(room); distance < nearest {
			nearest = distance
			shade = -direction.times(distance).minus(s.centre).unit().dot(direction)
		}
	}
	return shade
}

func main() {
	size, _ := strconv.Atoi(os.Args[1])
	count, _ := strconv.Atoi(os.Args[2])
	spheres := make([]sphere, count)
	for i := range spheres {
		spheres[i] = sphere{vec{float64(i%8) - 3.5, float64(i%7) - 3, 10 + float64(i%5)}, 0.6}
	}
	total, width := 0.0, float64(size)
	for y := range size {
		for x := range size {
			total += shadeOf(spheres, vec{float64(x)/width - 0.5, float64(y)/width - 0.5, 1}.unit())
		}
	}
	fmt.Printf("%.2f\n", total)
}
