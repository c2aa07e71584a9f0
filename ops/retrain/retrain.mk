.PHONY: drill-retrain
drill-retrain: tools ## Retrain at full size from cron, through SIGKILLs and bad labels, and check drift
	go test -count 1 -timeout 40m -v ./ops/retrain -rounds 3
	go test -count 1 -timeout 40m -v -parallel 2 -run '^TestRetrain' ./ops/drill -thorough
