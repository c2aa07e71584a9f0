SEED ?= 1

.PHONY: drill soak bench-latency

drill: tools ## Send 1,000 tiles to three daemons, through 60 SIGKILLs and 12 crashes of servers
	go test -count 1 -timeout 40m -v -run TestDrill ./ops/drill -tiles 1000 -rounds 12 -seed $(SEED)

soak: tools ## Watch a daemon's memory, goroutines and files over 10,000 tiles
	go test -count 1 -timeout 40m -v -run TestSoak ./ops/drill -soak 10000

bench-latency: tools ## Time a plain SDSS field from announcement to rows
	go test -run '^$$' -bench AnnounceToRow -benchtime 200x ./ops/drill
