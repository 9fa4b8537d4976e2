// Runs the Go example on the commands of drivers.js, which builds the two files as one package.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

var shared *IDs

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		answer, err := obey(strings.Split(lines.Text(), "\t"))
		if err != nil {
			answer = fmt.Sprintf("error %q", err)
		}
		fmt.Println(answer)
	}
}

func obey(words []string) (answer string, err error) {
	number := func(i int) int {
		value, _ := strconv.Atoi(words[i])
		return value
	}
	switch words[0] {
	case "start":
		shared, err = New(words[1], words[3], number(2))
		return "started", err
	case "mint":
		return mintInThreads(number(1), number(2), number(3))
	default:
		return sample(words[1], int64(number(2)), words[3])
	}
}

func mintInThreads(threads, count, pauseMs int) (string, error) {
	lists, ends := make([]string, threads), make(chan error)
	for i := range lists {
		go func(list *string) {
			var minted []string
			var err error
			for len(minted) < count && err == nil {
				var id int64
				id, err = shared.NextID()
				minted = append(minted, fmt.Sprint(id))
				time.Sleep(time.Duration(pauseMs) * time.Millisecond)
			}
			*list = strings.Join(minted, " ")
			ends <- err
		}(&lists[i])
	}
	var failure error
	for range lists {
		if err := <-ends; err != nil {
			failure = err
		}
	}
	return strings.Join(lists, ";"), failure
}

func sample(kind string, atOrAfter int64, text string) (string, error) {
	if kind == "day" {
		text = `{"now":1,"leases":[` + text + `]}`
	}
	_, leases, err := readReply(kind, []byte(text))
	if err != nil {
		return "", err
	}
	var minted []string
	l := leases[0]
	for ms, slot := l.firstMsFrom(atOrAfter), int64(0); ms < l.Until && slot < l.Width; slot++ {
		minted = append(minted, fmt.Sprint(l.idAt(ms, slot)))
	}
	return strings.Join(minted, " "), nil
}
