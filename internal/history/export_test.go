package history

// SetRoom changes how many bytes may wait for the disk.
func (r *Recorder) SetRoom(room int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.room = room
}
