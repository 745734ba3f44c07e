.PHONY: test-threads

# The daemon's tests under ThreadSanitizer. Any other SANITIZE works with `make e2e` too.
test-threads:
	$(MAKE) e2e SANITIZE=thread TESTS="$(wildcard tests/e2e/test_server*.py)"
