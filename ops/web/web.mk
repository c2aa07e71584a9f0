.PHONY: screenshot bench-web

screenshot: tools ## Redraw docs/status.png from the real fields
	go test ./ops/web -run TestScreenshot -screenshot $(abspath docs/status.png)

bench-web: ## Time each status page and a scrape, on a small and a large catalog
	go test ./ops/web -run '^$$' -bench . -benchtime 3x -timeout 30m
