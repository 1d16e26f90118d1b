package kustomize

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

var (
	// repositoryMark and fileMark are in addresses that are plainly the one or the other.
	repositoryMark = pattern(`[^:]//|\.git($|[/?])|/_git/|[?&](ref|version)=|^https://github\.com/`)
	fileMark       = pattern(`\.(ya?ml|json)($|\?)|/(raw|releases)/`)
	credentials    = pattern(`://(?:[^/\s]*@)?([^\s?]*)(?:\?[^\s"']*)?`)
)

// withoutCredentials takes the user and the query out of each address in a text.
func withoutCredentials(text string) string { return credentials().ReplaceAllString(text, "://$1") }

func isHTTP(address string) bool {
	address = strings.ToLower(address)
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}

func (t target) isRemote() bool { return t.Repository != "" || isHTTP(t.Path) }

// fetch gets a remote target. kustomize tries every address as a file first, and then as a repository.
// Flux's --no-remote-bases stops only the second.
func (l *loader) fetch(ctx context.Context, from string, t target) (place, error) {
	at := place{mount: path.Join(remoteMount, fmt.Sprintf("%x", build.KeyOf(t.Path))[:16]), via: from}
	isFile := t.Repository == "" || isHTTP(t.Path) && fileMark().MatchString(t.Path)
	if isFile || isHTTP(t.Path) && !repositoryMark().MatchString(t.Path) {
		e, err := l.download(ctx, t.Path)
		if err != nil && (isFile || l.input.NoRemoteBases) {
			return at, fetchError{from, t, err}
		}
		if err == nil && (isFile || e.isManifest) {
			at.tree, at.name = packed{e.tree}, downloadName
			l.Downloads[t.Path] = at.bundled()
			return at, nil
		}
	}
	switch {
	case l.input.NoRemoteBases:
		return at, build.Failure(from, "%s is a remote base, and kustomize-controller runs with --no-remote-bases", t)
	case strings.HasPrefix(t.Repository, "file:"):
		return at, build.Failure(from, "%s is outside the tree", t)
	}
	repository, err := l.builder.clones.Get(ctx, build.KeyOf(t.Repository, t.Ref), func() (*source.Tree, error) {
		if l.input.Clone == nil {
			return nil, source.ErrFetchDisabled
		}
		return l.input.Clone(ctx, t.Repository, t.Ref)
	})
	if err != nil {
		return at, fetchError{from, t, err}
	}
	at.tree, at.name = packed{repository}, source.Clean(t.Folder)
	if e, err := repository.Stat(at.name); err == nil && !e.Folder {
		return at, build.Failure(from, "%s is a file, and a remote base must be a folder", t)
	}
	l.Bases[t.Path] = at.bundled()
	return at, nil
}

// download is a tree with one file, at downloadName.
type download struct {
	tree       *source.Tree
	isManifest bool
}

const downloadName = "download"

func (l *loader) download(ctx context.Context, address string) (download, error) {
	return l.builder.downloads.Get(ctx, build.KeyOf(address), func() (download, error) {
		if l.input.Download == nil {
			return download{}, source.ErrFetchDisabled
		}
		content, err := l.input.Download(ctx, address)
		if err != nil {
			return download{}, err
		}
		files, err := source.TreeOf(map[string][]byte{downloadName: content})
		return download{files, IsManifest(content)}, err
	})
}

// fetchError keeps its cause's words out where they could quote a secret.
type fetchError struct {
	from   string
	target target
	cause  error
}

func (e fetchError) Unwrap() error { return e.cause }

func (e fetchError) Error() string {
	message := fmt.Sprintf("%s: cannot fetch %s", e.from, e.target)
	if e.target.Label != "" {
		return message
	}
	return message + ": " + withoutCredentials(e.cause.Error())
}
