package trello

import (
	"context"
	"fmt"
	"io"
	"io/ioutil"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

type hiddenKey struct{}

// hiddenServer answers every request, and remembers it.
type hiddenServer struct {
	requests    []string
	lostContext bool
}

func (server *hiddenServer) RoundTrip(request *http.Request) (*http.Response, error) {
	server.requests = append(server.requests, request.Method+" "+request.URL.String())
	server.lostContext = server.lostContext || request.Context().Value(hiddenKey{}) == nil
	body := "null"
	if strings.HasSuffix(request.URL.Path, "/actions") && len(server.requests) == 1 {
		body = `[{"id": "5", "type": "copyCard", "idMemberCreator": "m", "data": {"cardSource": {"id": "c"}}}]`
	}
	return &http.Response{StatusCode: 200, Body: ioutil.NopCloser(strings.NewReader(body))}, nil
}

func hiddenArgument(kind reflect.Type, client *Client) reflect.Value {
	switch {
	case kind == reflect.TypeOf((*context.Context)(nil)).Elem():
		return reflect.ValueOf(context.WithValue(context.Background(), hiddenKey{}, true))
	case kind == reflect.TypeOf((*io.Reader)(nil)).Elem():
		return reflect.ValueOf(strings.NewReader("file"))
	case kind == reflect.TypeOf(client):
		return reflect.ValueOf(client)
	case kind.Kind() == reflect.String:
		return reflect.ValueOf("id")
	case kind.Kind() == reflect.Ptr:
		value := reflect.New(kind.Elem())
		if setter := value.MethodByName("SetClient"); setter.IsValid() {
			setter.Call([]reflect.Value{reflect.ValueOf(client)})
		}
		return value
	}
	return reflect.Zero(kind)
}

// hiddenCall calls a method with made-up arguments. Some methods panic at them, before and after alike.
func hiddenCall(method reflect.Method) (server *hiddenServer) {
	server = &hiddenServer{}
	client := NewClient("key", "token")
	client.Client, client.testMode = &http.Client{Transport: server}, true
	var arguments []reflect.Value
	for index := 0; index < method.Type.NumIn(); index++ {
		if !method.Type.IsVariadic() || index < method.Type.NumIn()-1 {
			arguments = append(arguments, hiddenArgument(method.Type.In(index), client))
		}
	}
	defer func() { recover() }()
	method.Func.Call(arguments)
	return
}

func hiddenMethods(visit func(name string, method reflect.Method)) {
	receivers := []interface{}{
		&Client{}, &Board{}, &Card{}, &List{}, &Checklist{}, &Member{}, &Organization{}, &Token{}, &Webhook{}, &Action{},
	}
	for _, receiver := range receivers {
		kind := reflect.TypeOf(receiver)
		for index := 0; index < kind.NumMethod(); index++ {
			if method := kind.Method(index); method.Name != "WithContext" {
				visit(kind.Elem().Name()+"."+method.Name, method)
			}
		}
	}
}

// TestHiddenRequests prints the requests that each method makes.
func TestHiddenRequests(t *testing.T) {
	hiddenMethods(func(name string, method reflect.Method) { fmt.Println(name, hiddenCall(method).requests) })
}

// TestHiddenContexts requires a context of just the methods that make requests, and that each request carries it.
func TestHiddenContexts(t *testing.T) {
	hiddenMethods(func(name string, method reflect.Method) {
		server := hiddenCall(method)
		takesOne := method.Type.NumIn() > 1 && method.Type.In(1).String() == "context.Context"
		needsOne := len(server.requests) > 0 || name == "Client.Throttle"
		if server.lostContext || takesOne != needsOne {
			t.Errorf("%s: takes a context: %v, needs one: %v, loses it: %v", name, takesOne, needsOne, server.lostContext)
		}
	})
}
