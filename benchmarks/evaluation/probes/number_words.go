// Prints digests of how each language spells small numbers, and large ones made of telling triplets.
package main

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand"
	"sort"

	ntw "moul.io/number-to-words"
)

var triplets = []int{0, 0, 0, 0, 1, 1, 1, 2, 3, 5, 8, 10, 11, 12, 20, 21, 22, 71, 80, 81, 100, 101, 111, 200, 201, 999}

func numbers() []int {
	found := []int{math.MaxInt64, math.MinInt64 + 1, math.MinInt64}
	for number := -2100; number <= 22000; number++ {
		found = append(found, number)
	}
	chance := rand.New(rand.NewSource(1))
	for turn := 0; turn < 30000; turn++ {
		number := 0
		for count := chance.Intn(6); count >= 0; count-- {
			triplet := triplets[chance.Intn(len(triplets))]
			if chance.Intn(5) == 0 {
				triplet = chance.Intn(1000)
			}
			number = number*1000 + triplet
		}
		found = append(found, number, -number)
	}
	return found
}

func spelled(language ntw.Language, number int) (words string) {
	defer func() {
		if recover() != nil {
			words = "panics"
		}
	}()
	return language.IntegerToWords(number)
}

func main() {
	var names []string
	for name := range ntw.Languages {
		names = append(names, name)
	}
	sort.Strings(names)
	all := numbers()
	for _, name := range names {
		// These two repeat a sign for each thousand, so large numbers fill the memory.
		if name == "aegean" || name == "roman" || name == "roman-unicode" {
			continue
		}
		language, digest := ntw.Languages[name], sha256.New()
		for _, number := range all {
			fmt.Fprintln(digest, spelled(language, number))
		}
		fmt.Printf("%s %x\n", language.HelpText(), digest.Sum(nil))
	}
}
