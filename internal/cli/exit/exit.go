// Package exit lets a command choose the process's exit code.
package exit

import "errors"

// Error ends the process with Code. Err, unless nil, is printed first.
type Error struct {
	Code int
	Err  error
}

func (e *Error) Error() string {
	if e.Err == nil {
		return ""
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Trouble gives an error the exit code 2, which leaves 1 for an answer, as diff does.
func Trouble(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Code: 2, Err: err}
}

// Code returns the exit code for a command's result.
func Code(err error) int {
	if err == nil {
		return 0
	}
	if chosen, ok := errors.AsType[*Error](err); ok {
		return chosen.Code
	}
	return 1
}
