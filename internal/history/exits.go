package history

// exited reports whether the Codex that ran a thread in one of the view's homes is known to be gone.
// That is never stored, since a thread can be resumed.
func (s *Store) exited(thread string) bool { return s.writers.Exited(s.homes, thread) }
