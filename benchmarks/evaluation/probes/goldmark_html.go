// Prints digests of the HTML for the tests' examples, for each with pieces added, and for jumbles of pieces.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand"
	"os"
	"path/filepath"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
)

var pieces = strings.Split("\n,\n\n, ,\t,    ,*,**,_,`,[,],(,),<,>,\\,\\ ,&#x41;,&#0;,&amp;,\x00,#, {#a},- ,1. ,|,\",',--,...,'90s,www.a.b,a@b.c,[^1],~~,:", ",")

var constructs = []string{
	"[a]: /u", "[b]: /v", "[a]", "[b]", "![", " (t)", "\n(x", " \"t\"", "\\\n", "\\\\\n", "  \n", "a", "b c", "> ", "[^1]: ", "|-|", "http://a.bc/",
	"[" + strings.Repeat("a", 999) + "]", "\n\n[" + strings.Repeat("a", 999) + "]: /u\n",
}

func examples() (found []string) {
	var spec []struct{ Markdown string }
	data, _ := os.ReadFile("_test/spec.json")
	if err := json.Unmarshal(data, &spec); err != nil {
		panic(err)
	}
	for _, example := range spec {
		found = append(found, example.Markdown)
	}
	paths, _ := filepath.Glob("extension/_test/*.txt")
	for _, path := range append(paths, "_test/extra.txt", "_test/options.txt") {
		data, _ := os.ReadFile(path)
		for _, example := range strings.Split(string(data), "//= = = = = = = = = = = = = = = = = = = = = = = =//") {
			if parts := strings.Split(example, "//- - - - - - - - -//\n"); len(parts) > 1 {
				found = append(found, parts[1])
			}
		}
	}
	return found
}

func render(markdown goldmark.Markdown, text string, out io.Writer) {
	defer func() { fmt.Fprint(out, recover() != nil) }()
	markdown.Convert([]byte(text), out)
}

func main() {
	extended := goldmark.New(
		goldmark.WithExtensions(extension.GFM, extension.Footnote, extension.Typographer, extension.DefinitionList, extension.CJK),
		goldmark.WithParserOptions(parser.WithAttribute(), parser.WithAutoHeadingID()),
	)
	plain := goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe()))
	chance := rand.New(rand.NewSource(1))
	for number, example := range examples() {
		digest, text := sha256.New(), example
		for turn := 0; turn < 40; turn++ {
			render(plain, text, digest)
			render(extended, text, digest)
			place := chance.Intn(len(example) + 1)
			text = example[:place] + pieces[chance.Intn(len(pieces))] + strings.TrimPrefix(example[place:], " ")
		}
		fmt.Printf("%d %x\n", number, digest.Sum(nil))
	}
	all := append(append(append([]string{}, pieces...), constructs...), "\n", "\n", "\n")
	for number := 0; number < 200; number++ {
		digest := sha256.New()
		for turn := 0; turn < 1000; turn++ {
			text := ""
			for count := chance.Intn(14); count >= 0; count-- {
				text += all[chance.Intn(len(all))]
			}
			render(plain, text, digest)
			render(extended, text, digest)
		}
		fmt.Printf("jumble %d %x\n", number, digest.Sum(nil))
	}
}
