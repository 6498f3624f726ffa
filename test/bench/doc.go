// Package bench measures whole collector processes on real captures; `make
// bench` runs it. A benchmark fails if a collector delivers the wrong data. It
// only reports a missed target, since timing depends on what else the machine does.
package bench
