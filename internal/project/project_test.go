package project

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProjectIsARepository(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOME", filepath.Join(home, "dotfiles"))
	link := func(to string) *fstest.MapFile { return &fstest.MapFile{Data: []byte("gitdir: " + to + "\r\n")} }
	require.NoError(t, os.CopyFS(home, fstest.MapFS{
		"shop/.git/HEAD": {}, "shop/src/a": {}, "notes/a": {}, "dotfiles/.git/HEAD": {},
		"shop-fix/.git":       link(filepath.Join(home, "shop/.git/worktrees/shop-fix")),
		"relative/.git":       link("../shop/.git/worktrees/relative"),
		"shop/vendored/.git":  link("../.git/modules/vendored"),
		"checkouts/main/.git": link("../../site.git/worktrees/main"),
	}))
	require.NoError(t, os.Symlink("shop/src", filepath.Join(home, "link")))
	var locator Locator
	for folder, want := range map[string]string{
		"shop": "shop", "shop/src": "shop", "shop/deleted/deep": "shop", "shop-fix": "shop", "relative": "shop", "link": "shop",
		"shop/vendored": "shop/vendored", "checkouts/main": "site", "notes": "notes",
	} {
		assert.Equal(t, Key(filepath.Join(home, want)), locator.Of(filepath.Join(home, folder)), folder)
	}
	for _, gone := range []string{filepath.Join(home, "dotfiles/worktrees/api"), `C:\work\api\`, "work/api"} {
		assert.Equal(t, Key("api"), locator.Of(gone), gone)
	}
}

func TestNamesAreAsShortAsTellsProjectsApart(t *testing.T) {
	remotes := Catalog{"/u/work/api": "acme/api", "/u/store": "acme/storefront"}
	for _, want := range []map[Key]string{
		{"/u/shop": "shop", "shop": "shop", "team/shop": "shop", "/u/blog": "blog", "": ""},
		{"/u/acme/api": "acme/api", "/u/other/api": "other/api", "api": "api"},
		{"/a/x/api": "a/x/api", "/b/x/api": "b/x/api", "/api": "api"},
		{"acme/api": "acme/api", "other/api": "other/api"},
		{"/u/work/api": "work/api", "acme/api": "work/api", "rival/api": "rival/api"},
		{"/u/store": "store", "acme/storefront": "store"},
	} {
		catalog, keys := Catalog{}, map[string]Key{}
		for key := range want {
			catalog.Add(key, remotes[key])
		}
		for key, project := range catalog.Resolve() {
			assert.Equal(t, want[key], project.Name, key)
			keys[project.Name] = cmp.Or(keys[project.Name], project.Key)
			assert.Equal(t, keys[project.Name], project.Key, "one name is one project")
		}
	}
}

func TestAProjectIsMeantByItsPathOrTheEndOfIt(t *testing.T) {
	isMeant := func(key, wanted Key) bool { return len(Meant(wanted, []Key{key})) == 1 }
	for wanted, want := range map[Key]bool{
		"API": true, "acme/api/": true, "/u/acme/api": true, "other/api": false, "/u/other/api": false, "pi": false, "acme": false,
	} {
		assert.Equal(t, want, isMeant("/u/acme/api", wanted), wanted)
	}
	assert.True(t, isMeant("api", "/u/acme/api"))
	assert.False(t, isMeant("rival/api", "/u/acme/api"))
	assert.False(t, isMeant("", "api"))
}

func TestAProjectOfAnUnknownOwnerIsNotAddedToOneThatWasNamedInFull(t *testing.T) {
	known := []Key{"acme/api", "/u/rival/api", "api"}
	assert.Equal(t, []Key{"acme/api"}, Meant("acme/api", known))
	assert.Equal(t, []Key{"/u/rival/api"}, Meant("/u/rival/api", known))
	assert.Equal(t, known, Meant("api", known))
}
