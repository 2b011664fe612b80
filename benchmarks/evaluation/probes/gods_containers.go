// Prints what each container's String, Each, Any, All, Find, NextTo and PrevTo do, and what they show a callback.
package main

import (
	"fmt"
	"reflect"

	"github.com/emirpasic/gods/lists/arraylist"
	"github.com/emirpasic/gods/lists/doublylinkedlist"
	"github.com/emirpasic/gods/lists/singlylinkedlist"
	"github.com/emirpasic/gods/maps/hashbidimap"
	"github.com/emirpasic/gods/maps/hashmap"
	"github.com/emirpasic/gods/maps/linkedhashmap"
	"github.com/emirpasic/gods/maps/treebidimap"
	"github.com/emirpasic/gods/maps/treemap"
	"github.com/emirpasic/gods/queues/arrayqueue"
	"github.com/emirpasic/gods/queues/circularbuffer"
	"github.com/emirpasic/gods/queues/linkedlistqueue"
	"github.com/emirpasic/gods/queues/priorityqueue"
	"github.com/emirpasic/gods/sets/hashset"
	"github.com/emirpasic/gods/sets/linkedhashset"
	"github.com/emirpasic/gods/sets/treeset"
	"github.com/emirpasic/gods/stacks/arraystack"
	"github.com/emirpasic/gods/stacks/linkedliststack"
	"github.com/emirpasic/gods/trees/avltree"
	"github.com/emirpasic/gods/trees/binaryheap"
	"github.com/emirpasic/gods/trees/btree"
	"github.com/emirpasic/gods/trees/redblacktree"
	"github.com/emirpasic/gods/utils"
)

func containers(size int) []interface{} {
	by := utils.StringComparator
	all := []interface{}{
		arraylist.New(), doublylinkedlist.New(), singlylinkedlist.New(),
		linkedhashmap.New(), treebidimap.NewWith(by, by), treemap.NewWith(by), hashmap.New(),
		arrayqueue.New(), circularbuffer.New(3), linkedlistqueue.New(), priorityqueue.NewWith(by),
		linkedhashset.New(), treeset.NewWith(by), arraystack.New(), linkedliststack.New(),
		avltree.NewWith(by), binaryheap.NewWith(by), btree.NewWith(3, by), redblacktree.NewWith(by),
	}
	if size < 2 { // These have no order.
		all = append(all, hashset.New(), hashbidimap.New())
	}
	return all
}

func fill(container reflect.Value, word string) {
	for _, name := range []string{"Add", "Push", "Enqueue"} {
		if method := container.MethodByName(name); method.IsValid() {
			method.Call([]reflect.Value{reflect.ValueOf(word)})
			return
		}
	}
	container.MethodByName("Put").Call([]reflect.Value{reflect.ValueOf(word), reflect.ValueOf("of " + word)})
}

// try calls a method with a callback that says yes only on one of its calls, and then with the opposite.
func try(receiver reflect.Value, name string) {
	method := receiver.MethodByName(name)
	if !method.IsValid() {
		return
	}
	for turn := 0; turn < 6; turn++ {
		calls, kind := 0, method.Type().In(0)
		callback := reflect.MakeFunc(kind, func(arguments []reflect.Value) []reflect.Value {
			fmt.Printf("(%v %v)", arguments[0], arguments[1])
			calls++
			return []reflect.Value{reflect.ValueOf((calls == turn/2) == (turn%2 == 0))}[:kind.NumOut()]
		})
		for _, result := range method.Call([]reflect.Value{callback}) {
			fmt.Printf(" %#v", result.Interface())
		}
		fmt.Println("", receiver.Type(), name, receiver.Type().NumMethod())
	}
}

func main() {
	for _, words := range [][]string{{}, {"b "}, {"c", "", "a", "d  ", "b"}} {
		for _, one := range containers(len(words)) {
			container := reflect.ValueOf(one)
			for _, word := range words {
				fill(container, word)
			}
			fmt.Printf("%q\n", one)
			for _, name := range []string{"Each", "Any", "All", "Find"} {
				try(container, name)
			}
			if method := container.MethodByName("Iterator"); method.IsValid() {
				iterator := method.Call(nil)[0]
				if iterator.Kind() == reflect.Struct {
					pointer := reflect.New(iterator.Type())
					pointer.Elem().Set(iterator)
					iterator = pointer
				}
				try(iterator, "NextTo")
				try(iterator, "PrevTo")
			}
		}
	}
}
