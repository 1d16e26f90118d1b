package gitrepo

import (
	"bufio"
	"context"
	"fmt"
	"strconv"
	"strings"
)

const symlinkMode = "120000"

type blob struct {
	name, hash string
	size       int64
}

// CopyCommit copies the files of a revision, byte for byte as they were committed.
func (r *Repository) CopyCommit(ctx context.Context, revision string) (*Tree, error) {
	commit, err := r.Resolve(ctx, revision)
	if err != nil {
		return nil, err
	}
	blobs, err := r.listBlobs(ctx, commit)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s in %s: %w", revision, r.root, err)
	}
	var hashes strings.Builder
	for _, b := range blobs {
		fmt.Fprintln(&hashes, b.hash)
	}
	// git archive would be shorter, but it runs filters and heeds export-ignore.
	git := command(ctx, r.root, "cat-file", "--batch", "--buffer")
	git.Stdin = strings.NewReader(hashes.String())
	return newTree(func(tree *Tree) error {
		return stream(git, func(out *bufio.Reader) error {
			for _, b := range blobs {
				if err := b.copy(out, tree); err != nil {
					return fmt.Errorf("cannot read %s in %s: %w", revision, r.root, err)
				}
			}
			return nil
		})
	})
}

func (r *Repository) listBlobs(ctx context.Context, commit string) ([]blob, error) {
	var blobs []blob
	var total budget
	missing := fmt.Errorf("%w, as a partial clone does; clone it without --filter", ErrIncomplete)
	err := records(command(ctx, r.root, "ls-tree", "-r", "-z", "--long", "--full-tree", commit), func(record string) error {
		header, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(header) // mode, type, hash and size
		if len(fields) != 4 || fields[1] != "blob" || fields[0] == symlinkMode {
			return total.admit(name, 0)
		}
		size, err := strconv.ParseInt(fields[3], 10, 64)
		if err != nil {
			return missing
		}
		blobs = append(blobs, blob{name: name, hash: fields[2], size: size})
		return total.admit(name, size)
	})
	if exitedWith(err, 128) && strings.Contains(err.Error(), "promisor") {
		err = missing
	}
	return blobs, err
}

// copy reads one answer of cat-file: a header, the content and a newline.
func (b blob) copy(out *bufio.Reader, tree *Tree) error {
	header, err := out.ReadString('\n')
	if err != nil {
		return err
	}
	if header != fmt.Sprintf("%s blob %d\n", b.hash, b.size) {
		return fmt.Errorf("%w, such as %s", ErrIncomplete, b.name)
	}
	if err := tree.write(b.name, out, b.size); err != nil {
		return err
	}
	_, err = out.Discard(1)
	return err
}
