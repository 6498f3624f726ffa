.PHONY: test-browser screenshot

# Needs Chromium or Chrome on PATH. Leaves pictures of the page in .build/screenshots.
test-browser:
	$(GO_TEST) -tags browser -count=1 -timeout 30m ./internal/cli/page ./internal/cli/ui -screenshots $(CURDIR)/.build/screenshots

screenshot: test-browser
	cp .build/screenshots/readme.png docs/images/tree.png
