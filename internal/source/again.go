package source

// Again returns a file of the same version, closed, with one user and without
// its footer. It lets a scan come back to more files than it can hold open.
func (f *File) Again() *File {
	again := &File{Env: f.Env, Object: f.Object, ID: f.ID, Setting: f.Setting, store: f.store}
	again.Object.Tail = nil
	again.users.Store(1)
	return again
}
