package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
)

// transaction keeps its first error, as bufio.Writer does. After that its
// statements do nothing and find no rows, and it is rolled back.
type transaction struct {
	ctx        context.Context
	database   *database
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

// ok notes an error, and reports whether there has been none.
func (t *transaction) ok(err error) bool {
	if t.err == nil {
		t.err = err
	}
	return t.err == nil
}

// prepared prepares each statement once in a transaction. It returns nil after an error.
func (t *transaction) prepared(query string) *sql.Stmt {
	if t.err != nil {
		return nil
	}
	if t.statements[query] == nil {
		t.statements[query], t.err = t.tx.PrepareContext(t.ctx, query)
	}
	return t.statements[query]
}

// exec runs a statement, and returns the ID of the row that it inserted, if any.
func (t *transaction) exec(query string, args ...any) (id int64) {
	statement := t.prepared(query)
	if statement == nil {
		return 0
	}
	result, err := statement.ExecContext(t.ctx, args...)
	if t.ok(err) {
		id, t.err = result.LastInsertId()
	}
	return id
}

// scanner copies a row's columns, and reports whether that worked.
type scanner func(columns ...any) bool

// rows yields a scanner for each row of a query.
func (t *transaction) rows(query string, args ...any) iter.Seq[scanner] {
	return func(yield func(scanner) bool) {
		statement := t.prepared(query)
		if statement == nil {
			return
		}
		rows, err := statement.QueryContext(t.ctx, args...)
		if !t.ok(err) {
			return
		}
		scan := func(columns ...any) bool { return t.ok(rows.Scan(columns...)) }
		for t.err == nil && rows.Next() {
			if !yield(scan) {
				break
			}
		}
		t.ok(rows.Err())
		t.ok(rows.Close())
	}
}

// column returns the values of a query that has one column.
func column[T any](t *transaction, query string, args ...any) (values []T) {
	for scan := range t.rows(query, args...) {
		var value T
		if scan(&value) {
			values = append(values, value)
		}
	}
	return values
}

// number returns the first value of a query, or 0 if it finds no row.
func (t *transaction) number(query string, args ...any) (value int64) {
	for scan := range t.rows(query, args...) {
		scan(&value)
		break
	}
	return value
}

// finds reports whether a query that selects or returns the number 1 has any row.
func (t *transaction) finds(query string, args ...any) bool { return t.number(query, args...) == 1 }

// list makes one argument of many values, for `IN (SELECT value FROM json_each(?))`.
func list[T ~int64 | ~string](values []T) string {
	text, _ := json.Marshal(values) // Numbers and strings cannot fail.
	return string(text)
}
